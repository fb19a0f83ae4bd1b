import { compareText } from "../../util/collections.js";
import type { Finding, Verdict } from "../report.js";

type Votes = Pick<Finding, "models" | "sweep">;
type Judged = Votes & Pick<Finding, "status" | "state" | "preExisting" | "severity" | "proof">;

export function votes({ models, sweep }: Votes): number {
  return models.length + Number(sweep);
}

export function isUpheld({ status }: Pick<Finding, "status">): boolean {
  return status === "confirmed" || status === "unresolved" || status === "unaudited";
}

export function isOverruled({ status }: Pick<Finding, "status">): boolean {
  return status === "refuted" || status === "immaterial";
}

export function isStanding(finding: Judged): boolean {
  return isUpheld(finding) && finding.state === "open" && !finding.preExisting;
}

export function isProven({ proof }: Pick<Finding, "proof">): boolean {
  return proof?.status === "proven";
}

/** One model's claim, which the judge could neither prove nor disprove. */
export function isDoubtful(finding: Judged): boolean {
  return finding.status === "unresolved" && votes(finding) < 2 && !isProven(finding);
}

/** Judges err too, so a finding is still shown if it was overruled against several votes, or after a reply. */
export function isDisputed(finding: Judged & Pick<Finding, "audit">): boolean {
  return (
    isOverruled(finding) && finding.state === "open" && (votes(finding) >= 2 || Boolean(finding.audit?.disputedBy))
  );
}

export function isBlocking(finding: Judged): boolean {
  return isStanding(finding) && finding.severity <= "P1" && !isDoubtful(finding);
}

export function decideVerdict(findings: readonly Judged[], complete: boolean): Verdict {
  if (findings.some(isBlocking)) return "blocking";
  if (findings.some(isStanding)) return "minor";
  return complete ? "clean" : "incomplete";
}

/** Standing findings first, and the proven before all; then by severity, agreement and place. */
export function byPriority(a: Omit<Finding, "id">, b: Omit<Finding, "id">): number {
  const tier = (finding: Judged): number => {
    if (isStanding(finding)) return isProven(finding) ? -1 : Number(isDoubtful(finding));
    return finding.status === "rejected" ? 3 : 2;
  };
  return (
    tier(a) - tier(b) ||
    compareText(a.severity, b.severity) ||
    votes(b) - votes(a) ||
    compareText(a.path, b.path) ||
    a.line - b.line ||
    compareText(a.title, b.title)
  );
}

export function isAtLeast(verdict: string, floor: "minor" | "blocking" | undefined): boolean {
  return floor !== undefined && (verdict === "blocking" || verdict === floor);
}
