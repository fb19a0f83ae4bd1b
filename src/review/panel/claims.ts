import type { Snapshot } from "../../repo/snapshot.js";
import { locate, locateDeleted, relocate } from "../citations/citations.js";
import { fitSuggestion } from "../citations/suggestion.js";
import type { Context } from "../context.js";
import { type ReviewAnswer, readReviewAnswer } from "../conversation/answers.js";
import type { Reading } from "../conversation/conversation.js";
import { clipped, message } from "../conversation/prompts.js";
import type { Citation, CitedRule, Severity } from "../report.js";
import { locateRule } from "../rules.js";
import { combine } from "./second-try.js";

const MAX_FAULT_CHARS = 8000;

type Reported = ReviewAnswer["findings"][number];

/** A finding as one conversation reported it, after the citation check. */
export interface CheckedClaim extends Citation {
  /** The quote is in the repository. Otherwise the place is as the model gave it. */
  cited: boolean;
  /** A field was missing or invalid, so the quote was not looked up. */
  malformed?: boolean;
  severity: Severity;
  title: string;
  body: string;
  suggestion?: string;
  lens?: string;
  /** Its reviewer came across it, and says that it is of another kind than the lens. */
  outside?: boolean;
  rule?: CitedRule;
  /** Its code is there, and the rule that it quotes is not. */
  unknownRule?: boolean;
}

export interface Claim extends CheckedClaim {
  /** The model that answered. */
  model: string;
  /** The panel's model that was asked, which differs if its fallback answered. Absent for the sweep. */
  seat?: string;
}

export interface CheckedAnswer {
  summary: string;
  overview?: string;
  claims: CheckedClaim[];
}

/**
 * Reads a reviewer's reply and checks each quote. `pushes` are those whose diffs it was shown, and `kept` is what its
 * first reply came to, if that was sent back.
 */
export async function checkAnswer(
  context: Context,
  pushes: Snapshot[],
  reply: string,
  kept?: CheckedAnswer,
): Promise<Reading<CheckedAnswer>> {
  const reading = readReviewAnswer(reply);
  if (reading.objection) return { objection: reading.objection };
  const { findings, tooMany, ...said } = reading.answer;
  const fresh = await Promise.all(findings.map((finding) => checkFinding(context, finding, pushes)));
  const answer = kept ? combine(kept, { ...said, claims: fresh }) : { ...said, claims: fresh };
  if (tooMany) return { answer, objection: { kind: "too_many", keepAs: "failed" } };

  const faults = findings.flatMap((finding, at) => (fresh[at]?.cited ? [] : describeFault(finding, fresh[at])));
  const usable = answer.claims.some(({ cited }) => cited);
  // A model may withdraw a claim about code that is not there. One that was only badly written may still be true.
  const malformed = answer.claims.some((claim) => claim.malformed);
  if (faults.length === 0 && (usable || !malformed)) return { answer };
  return {
    answer,
    objection: {
      kind: malformed ? "malformed" : "uncited",
      message: message("faulty_findings", { faults: clipped(faults.join("\n"), MAX_FAULT_CHARS) }),
      keepAs: usable ? "done" : "failed",
    },
  };
}

function describeFault({ title, path, quote, rule = "", problem }: Reported, claim?: CheckedClaim): string {
  const shown = (text: string): string => JSON.stringify(clipped(text, 200));
  const [fault, words] = claim?.unknownRule ? ["unknown_rule", rule] : ["misquoted", quote];
  return `- ${shown(title)}: ${problem ?? message(fault, { path: shown(path), quote: shown(words) })}`;
}

export async function checkFinding(
  context: Context,
  finding: Reported,
  pushes: Snapshot[] = [],
): Promise<CheckedClaim> {
  const claim = await checkPlace(context, finding, pushes);
  if (!claim.cited || !finding.rule) return claim;
  const rule = locateRule(context.plan.guidance, claim.path, finding.rule);
  return rule ? { ...claim, rule } : { ...claim, cited: false, unknownRule: true };
}

async function checkPlace({ snapshot, plan }: Context, finding: Reported, pushes: Snapshot[]): Promise<CheckedClaim> {
  const { severity, title, body, lens, outside, suggestion, path, line, quote, side = "head" } = finding;
  const said = { severity, title, body, lens, outside };
  const asWritten = { path, side, line, endLine: line, quote, ...said, cited: false };
  if (finding.problem) return { ...asWritten, malformed: true };
  const named = await locate(snapshot, finding, "finding");
  const deleted = !named && (await locateDeleted(pushes, finding));
  if (deleted) return { ...deleted, ...said, cited: true };
  const located = named ?? (await relocate(snapshot, plan.files, finding));
  if (!located) return asWritten;
  return {
    ...located.citation,
    ...said,
    cited: true,
    suggestion: suggestion && fitSuggestion(suggestion, quote, located),
  };
}
