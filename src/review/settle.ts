import { compareText, unique } from "../collections.js";
import { applyRuling, hear } from "./audit.js";
import type { Candidate } from "./consensus.js";
import type { Context } from "./context.js";
import type { Case, Judged } from "./identity.js";
import type { Recalled } from "./recall.js";
import type { Finding } from "./report.js";
import { isStanding, isUpheld, votes } from "./verdict.js";

export interface Settled {
  finding: Judged;
  filesRead: string[];
}

/** Decides what becomes of every finding, new or known. `sweeper` is the model that swept. */
export function settleAll(context: Context, cases: readonly Case[], sweeper: string | undefined): Promise<Settled[]> {
  const subject = (each: Case): Candidate => each.candidate ?? each.before.finding;
  // Started in this order, so that a budget that runs out leaves the least serious unaudited.
  const byUrgency = cases.toSorted(
    (a, b) => compareText(subject(a).severity, subject(b).severity) || votes(subject(b)) - votes(subject(a)),
  );
  const settled: Judged[] = [];
  const tell = (): void =>
    context.emit({ type: "auditing", ruled: settled.length, total: cases.length, findings: [...settled] });
  tell();
  return Promise.all(
    byUrgency.map(async (each) => {
      const result = await settle(context, each, sweeper);
      settled.push(result.finding);
      tell();
      return result;
    }),
  );
}

async function settle(context: Context, { candidate, before }: Case, sweeper: string | undefined): Promise<Settled> {
  const { head } = context.snapshot;
  const rule = async (subject: Candidate, origin?: "earlier"): Promise<Settled> => {
    const raisers = subject.models.length > 0 || !sweeper ? subject.models : [sweeper];
    const hearing = await hear(context, { ...subject, citation: subject, origin }, raisers);
    return { finding: applyRuling(subject, hearing, head), filesRead: hearing.filesRead };
  };
  if (!before) return rule(candidate as Candidate);

  const known = before.finding;
  const kept = (finding: Judged): Settled => ({ finding, filesRead: [] });
  if (known.state === "dismissed") return kept(known);
  if (known.state === "fixed") {
    const again = candidate && (await rule(candidate));
    return again && isStanding(again.finding)
      ? { ...again, finding: { ...again.finding, id: known.id, number: known.number } }
      : kept(known);
  }
  if (before.gone) return kept({ ...known, state: "fixed", fixedIn: head, audit: undefined, suggestion: undefined });

  const voters = candidate ? joinVotes(known, candidate) : {};
  const graver = candidate !== undefined && candidate.severity < (known.audit?.proposedSeverity ?? known.severity);
  const due = before.touched || graver || known.status === "unaudited" || context.plan.request.afresh;
  if (!due) return kept({ ...known, ...voters });

  const ruled = await rule({ ...(candidate ?? asCandidate(known)), ...voters }, before.touched ? "earlier" : undefined);
  return { ...ruled, finding: reconcile({ ...before, finding: { ...known, ...voters } }, ruled.finding, head) };
}

/** What a new ruling does to a known finding. After a push, only proof of a fix closes it. */
function reconcile({ finding: known, touched }: Recalled, ruled: Judged, head: string): Judged {
  const { id, number, firstSeen, state, decision } = known;
  const replaced = { ...ruled, id, number, firstSeen, state, decision };
  if (ruled.status === "unaudited") {
    if (!isUpheld(known)) return replaced;
    return {
      ...known,
      status: "unaudited",
      auditError: ruled.auditError,
      suggestion: undefined,
      audit: touched ? known.audit : undefined,
    };
  }
  if (!touched) return replaced;
  if (ruled.status === "refuted" && ruled.audit?.evidence.some(({ side }) => side === "head")) {
    return {
      ...known,
      state: "fixed",
      fixedIn: head,
      audit: ruled.audit,
      auditError: undefined,
      suggestion: undefined,
    };
  }
  if (ruled.status === "confirmed") return { ...replaced, preExisting: known.preExisting && ruled.preExisting };
  const status =
    known.status === "unaudited"
      ? known.audit?.ruling === "unresolved" || !known.audit
        ? "unresolved"
        : "confirmed"
      : known.status;
  return { ...known, status, auditError: undefined, suggestion: undefined };
}

function asCandidate(finding: Finding): Candidate {
  const { path, basePath, side, line, endLine, quote, indent, commit, severity, title, body, suggestion } = finding;
  const { models, sweep, lenses, raisedBy } = finding;
  const place = { path, basePath, side, line, endLine, quote, indent, commit };
  return { ...place, severity, title, body, suggestion, models, sweep, lenses, raisedBy, lens: lenses[0] };
}

function joinVotes(known: Finding, now: Candidate): Pick<Finding, "models" | "sweep" | "lenses" | "raisedBy"> {
  const raisedBy = new Map([...known.raisedBy, ...now.raisedBy].map((each) => [`${each.model} ${each.lens}`, each]));
  return {
    models: unique([...known.models, ...now.models]),
    sweep: known.sweep || now.sweep,
    lenses: unique([...known.lenses, ...now.lenses]),
    raisedBy: [...raisedBy.values()],
  };
}
