import { shorten } from "../render/markdown.js";
import { FAILURES } from "../review/failures.js";
import type { Usage } from "../review/report.js";
import { type CrossChecked, crossCheck, type OutsideClaim } from "../review/tasks/outside-claims.js";
import { addUsage } from "../review/usage.js";
import { unique } from "../util/collections.js";
import { plural } from "../util/words.js";
import { type Case, type Comment, type Kind, kindOf } from "./cases.js";
import { type CaseStatus, type CaseWork, type Harness, type Measured, runCases } from "./run-cases.js";
import { byScope, type Rate, rate, type Scope } from "./scores.js";

const TITLE_CHARS = 120;

type Outcome = Exclude<CrossChecked["outcome"], "fixed">;

interface RuledComment extends Comment, Pick<CrossChecked, "audit" | "auditError"> {
  kind: Kind;
  outcome: Outcome;
}

/** `refuted` is a share of the comments that got a ruling. */
type Tally = Record<Exclude<Outcome, "refuted">, number> & { refuted: Rate };

export interface AuditorEvaluation {
  mode: "auditor";
  /** The models that ruled. */
  judges: string[];
  scores: Record<Scope, { wrong: Tally; right: Tally }>;
  usage: Usage;
  comments: RuledComment[];
  cases: CaseStatus[];
}

export async function evaluateAuditor(cases: readonly Case[], harness: Harness): Promise<AuditorEvaluation> {
  const runs = await runCases(cases, harness, auditCase);
  const comments = runs.flatMap(
    ({ labelled, result }) => result?.comments ?? labelled.comments.map((comment) => withRuling(comment)),
  );
  return {
    mode: "auditor",
    judges: unique(comments.flatMap(({ audit }) => audit?.model ?? [])),
    scores: byScope((includes) => {
      const among = (label: boolean): Tally =>
        tally(comments.filter(({ kind, correct }) => includes(kind) && correct === label));
      return { wrong: among(false), right: among(true) };
    }),
    usage: addUsage(...runs.flatMap(({ result }) => result?.usage ?? [])),
    comments,
    cases: runs.map(({ ending }) => ending),
  };
}

async function auditCase(
  labelled: Case,
  work: CaseWork,
): Promise<Measured<{ comments: RuledComment[]; usage: Usage }>> {
  const result = await work(async (context) => {
    const checked = await crossCheck(context, labelled.comments.map(asClaim));
    const comments = labelled.comments.map((comment, index) => withRuling(comment, checked[index]));
    return { comments, usage: context.spent() };
  });
  const advice = result.comments.flatMap(({ auditError }) => (auditError ? FAILURES[auditError].advice : []));
  if (advice.length === 0) return { result };
  return { result, problem: [`${plural(advice.length, "comment")} not audited.`, ...unique(advice)].join(" ") };
}

/** Only the words and the place: the judge must not learn the label, the category or the author. */
function asClaim({ text, path, line }: Comment): OutsideClaim {
  const title = shorten(text.split("\n")[0] ?? "", TITLE_CHARS);
  return { source: "", title, body: text, place: path ? { path, line: line || 1, quote: "" } : undefined };
}

function withRuling(comment: Comment, checked?: CrossChecked): RuledComment {
  const { outcome = "unaudited", audit, auditError } = checked ?? {};
  // The comment is about this very commit, so "already fixed" says that it is wrong.
  return { ...comment, kind: kindOf(comment), outcome: outcome === "fixed" ? "refuted" : outcome, audit, auditError };
}

function tally(comments: readonly RuledComment[]): Tally {
  const count = (wanted: Outcome): number => comments.filter(({ outcome }) => outcome === wanted).length;
  return {
    refuted: rate(count("refuted"), comments.length - count("unaudited")),
    confirmed: count("confirmed"),
    immaterial: count("immaterial"),
    unresolved: count("unresolved"),
    unaudited: count("unaudited"),
  };
}
