import { readFile } from "node:fs/promises";
import path from "node:path";
import type { LocalSource } from "../../repo/local.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { recall } from "../../review/carry/recall.js";
import { locateOnSide } from "../../review/citations/citations.js";
import { squeeze } from "../../review/citations/quotes.js";
import type { Coverage, Reviewed, ReviewState, TrackedFinding } from "../../review/state.js";
import { isStanding } from "../../review/verdict/verdict.js";
import type { Prepared } from "../prepare.js";
import type { BranchFinding, BranchState } from "./folder.js";

/** A run may look at only part of a branch. What is known of the rest is put aside, and comes back as it was. */

interface Divided {
  prior: ReviewState;
  aside: { findings: BranchFinding[]; coverage: Coverage };
}

/** With `afresh`, what is known of the part that this run looks at is dropped. */
export async function divide(
  state: BranchState,
  source: LocalSource,
  { snapshot, plan }: Prepared,
  afresh: boolean,
): Promise<Divided> {
  const { review } = state;
  if (!review) return { prior: state, aside: { findings: [], coverage: {} } };
  const { selects = () => true, workTree = "" } = source;
  const lenses = plan.request.only;
  const leftOut = new Set(await source.workLeftOut());
  const isSelected = (file: string): boolean => selects(file) || selects(snapshot.changed(file)?.path ?? file);

  /** Its code is missing only because this run does not include the work that has it. */
  async function isInWorkLeftOut(finding: TrackedFinding): Promise<boolean> {
    if (!leftOut.has(finding.path) || snapshot.hides(finding.path)) return false;
    const onDisk = await readFile(path.join(workTree, finding.path), "utf8").catch(() => "");
    const isAtHead = Boolean(await locateOnSide(snapshot, { ...finding, side: "head" }, "evidence"));
    const isThere = finding.side === "head";
    return squeeze(onDisk).includes(squeeze(finding.quote)) === isThere && isAtHead !== isThere;
  }

  async function isAside(now: TrackedFinding, causes: readonly string[] = []): Promise<boolean> {
    if (isSelected(now.path)) return now.commit !== undefined && isInWorkLeftOut(now);
    return now.commit !== undefined || afresh || ![...causes, ...(now.history?.basis?.files ?? [])].some(isSelected);
  }

  const known: TrackedFinding[] = [];
  const findings: BranchFinding[] = [];
  for (const { asOf = { base: review.base, head: review.head }, causes, ...finding } of state.findings) {
    const [now] = await recall(snapshot, { ...state, findings: [finding], review: { ...review, ...asOf } });
    if (!now) continue;
    if (await isAside(now, causes)) findings.push({ ...finding, asOf, causes });
    else if (asOf.base !== snapshot.base && hasLanded(snapshot, now)) continue;
    else if (!afresh || (lenses && !now.lenses.every((lens) => lenses.includes(lens)))) known.push(now);
  }

  // A file that has left the change is reviewed once more, by a run that has every lens and knows that it has left.
  const isKept = (file: string): boolean =>
    !isSelected(file) || (!isChanged(snapshot, file) && (lenses !== undefined || leftOut.has(file)));
  const records = Object.entries(state.coverage);
  const coverage = records.flatMap(([file, record]) => {
    if (isKept(file) || (afresh && !lenses)) return [];
    const passes = record.passes.filter((key) => !afresh || !lenses?.some((lens) => key.startsWith(`${lens} `)));
    return [[file, { ...record, passes }] as const];
  });
  return {
    prior: {
      findings: known,
      numbered: state.numbered,
      coverage: Object.fromEntries(coverage),
      // The findings are at this head already.
      review: { ...review, base: snapshot.base, head: snapshot.head },
    },
    aside: { findings, coverage: Object.fromEntries(records.filter(([file]) => isKept(file))) },
  };
}

/** A pull request ends when it is merged. A branch goes on, and must not carry what has landed for ever. */
function hasLanded(snapshot: Snapshot, finding: TrackedFinding): boolean {
  const { path: file, history, decision } = finding;
  if (snapshot.changed(file) || snapshot.hides(file)) return false;
  // A finding in code that the branch never touched may still be caused by it.
  return history?.introducedOn !== undefined || !(isStanding(finding) || decision);
}

function isChanged(snapshot: Snapshot, file: string): boolean {
  return snapshot.changed(file)?.path === file;
}

export function rejoin(state: BranchState, reviewed: Reviewed, { prior, aside }: Divided): BranchState {
  const { review, findings, numbered, coverage } = reviewed;
  const ids = new Set(findings.map(({ id }) => id));
  const withCause = (finding: TrackedFinding): BranchFinding => {
    const isIt = ({ id }: TrackedFinding): boolean => id === finding.id;
    if (prior.findings.some(isIt)) return { ...finding, causes: state.findings.find(isIt)?.causes };
    return review.files.includes(finding.path) ? finding : { ...finding, causes: review.files };
  };
  const sawNothing = review.reviews.length === 0 && state.review;
  return {
    ...state,
    revision: state.revision + 1,
    numbered,
    // An id is made from the quoted code, so a new finding on the same line can have taken it.
    findings: [
      ...findings.map(withCause),
      ...aside.findings.map((each) => (ids.has(each.id) ? { ...each, id: `${each.id}-${state.revision}` } : each)),
    ],
    coverage: { ...coverage, ...aside.coverage },
    review: sawNothing ? { ...review, reviews: sawNothing.reviews, sweep: sawNothing.sweep } : review,
  };
}
