import { shorten } from "../../render/markdown.js";
import { assertionOf } from "../../render/proof-wording.js";
import type { Audit, Run } from "../../review/report.js";
import type { PrState, ReviewRecord, TrackedFinding } from "../../review/state.js";
import { byPriority, isUpheld } from "../../review/verdict/verdict.js";

const NAMES_KEPT = 20;

/**
 * The state, and then ever shorter forms of it. What only a reader wants goes first, then coverage, which costs money
 * to make again. Findings and decisions go last, since the verdict rests on them.
 */
export function* shorterForms(whole: PrState): Generator<PrState> {
  let state: PrState = { ...whole, findings: whole.findings.map(withoutTest) };
  yield state;
  state = { ...state, review: state.review && withFewNames(state.review) };
  yield state;
  for (const chars of [400, 80, 0]) {
    const findings = state.findings.filter(({ status }) => status !== "rejected");
    state = { ...state, findings: findings.map((finding) => cutFinding(finding, chars)) };
    state.review &&= cutRuns(state.review, chars);
    yield state;
  }
  state = { ...state, coverage: {} };
  yield state;
  // Without its record the head counts as not reviewed, so that what is dropped below is raised again.
  state = { ...state, review: undefined, status: state.status?.kind === "reviewed" ? undefined : state.status };
  const isLive = (finding: TrackedFinding): number => Number(isUpheld(finding) && finding.state !== "fixed");
  const rank = (finding: TrackedFinding): number => isLive(finding) + Number(Boolean(finding.decision));
  const ranked = state.findings.toSorted((a, b) => rank(b) - rank(a) || byPriority(a, b));
  for (let count = ranked.length; count > 0; count = Math.floor(count * 0.8)) {
    yield { ...state, findings: ranked.slice(0, count) };
  }
  yield { ...state, findings: [] };
}

/** The comment shows the test already, and has no room to hold it twice. */
function withoutTest({ proof, ...finding }: TrackedFinding): TrackedFinding {
  return { ...finding, proof: proof && { ...proof, test: undefined, output: undefined, failure: assertionOf(proof) } };
}

/** Long lists of files are needed for their length. Empty names take no room once compressed. */
function withFewNames(review: ReviewRecord): ReviewRecord {
  const { files, skipped, audit, credentials } = review;
  let unread = 0;
  return {
    ...review,
    files: files.map((path, at) => (at < NAMES_KEPT ? path : "")),
    skipped: skipped.map((file, at) =>
      at < NAMES_KEPT || (file.incomplete && unread++ < NAMES_KEPT) ? file : { ...file, path: "" },
    ),
    credentials: credentials?.map((place, at) => (at < NAMES_KEPT ? place : { path: "" })),
    audit: { filesRead: audit.filesRead.slice(0, NAMES_KEPT) },
  };
}

function cutRuns(review: ReviewRecord, chars: number): ReviewRecord {
  const cut = <T extends Run>(run: T): T => ({ ...run, summary: shorten(run.summary, chars) });
  return { ...review, reviews: review.reviews.map(cut), sweep: review.sweep && cut(review.sweep) };
}

function cutFinding(
  { audit, proof, history, claims: _claims, ...finding }: TrackedFinding,
  chars: number,
): TrackedFinding {
  const cut = (ruling: Audit | undefined): Audit | undefined =>
    ruling && {
      ...ruling,
      reasoning: shorten(ruling.reasoning, chars),
      evidence: ruling.evidence.slice(0, chars > 0 ? 3 : 0),
    };
  return {
    ...finding,
    body: shorten(finding.body, chars),
    suggestion: chars > 0 ? finding.suggestion : undefined,
    audit: cut(audit),
    proof: proof && {
      ...proof,
      failure: shorten(proof.failure ?? "", chars),
      reasoning: undefined,
      judge: undefined,
      edits: chars > 0 ? proof.edits : undefined,
    },
    history: history && {
      ...history,
      upheld: history.upheld && { ...history.upheld, audit: cut(history.upheld.audit) },
    },
  };
}
