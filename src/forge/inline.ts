import type { Policy } from "../config/policy.js";
import { reviewBody } from "../render/comments.js";
import { inlineComment } from "../render/finding.js";
import type { View } from "../render/markdown.js";
import { isProminent } from "../render/wording.js";
import type { Finding, Report } from "../review/report.js";
import { findAnchor } from "./anchors.js";
import { type Forge, type InlineComment, type NewReview, unless } from "./forge.js";
import { findingIdOf, findMarked, marker } from "./markers.js";
import { writeOnce } from "./write-once.js";

/** Each finding's thread, by the finding's id. */
export function threadsOf(
  findings: readonly Finding[],
  comments: readonly InlineComment[],
): Map<string, InlineComment> {
  const ours = comments.filter((comment) => findingIdOf(comment));
  const byId = new Map(ours.map((comment) => [findingIdOf(comment) ?? "", comment]));
  // After the state was lost, a finding that is quoted differently has a new id, but is still on its old line.
  const orphans = new Set(ours.filter((comment) => !findings.some(({ id }) => id === findingIdOf(comment))));
  for (const { id, path, side, quote } of findings.filter(({ id, status }) => !byId.has(id) && status !== "rejected")) {
    const orphan = [...orphans].find(
      ({ place }) => place.path === path && place.side === side && place.quote && quote.includes(place.quote),
    );
    if (orphan && orphans.delete(orphan)) byId.set(id, orphan);
  }
  return byId;
}

export interface InlineInput {
  forge: Forge;
  report: Report;
  policy: Policy;
  view: View;
  threads: ReadonlyMap<string, InlineComment>;
  requestChanges: boolean;
}

/** Posts one review with the findings that have no thread yet. Returns the ids of those that got one. */
export async function postReview({
  forge,
  report,
  policy,
  view,
  threads,
  requestChanges,
}: InlineInput): Promise<string[]> {
  const eligible = report.findings.filter(
    (finding) => isProminent(finding, policy.min_severity) && !finding.commit && finding.issue === undefined,
  );
  const waiting = eligible.filter(({ id }) => !threads.has(id));
  const room = Math.max(0, policy.max_inline - (eligible.length - waiting.length));
  const patches = waiting.length > 0 && room > 0 ? await forge.patches() : new Map<string, string>();
  const anchored = waiting
    .flatMap((finding) => {
      const anchor = findAnchor(finding, patches.get(finding.path) ?? "");
      return anchor ? { finding, anchor } : [];
    })
    .slice(0, room);
  const ids = anchored.map(({ finding }) => finding.id);
  const comments = anchored.map(({ finding, anchor }) => {
    const replaceable = forge.suggestions && anchor.line === finding.line && anchor.endLine === finding.endLine;
    return {
      ...anchor,
      body: `${marker("finding", finding.id)}\n${inlineComment(finding, report, view, replaceable)}`,
    };
  });

  // The host refuses a whole review for one bad anchor without naming it, and refuses a request for changes to
  // one's own pull request. So each try gives up one of the two; the summary shows whatever is left out.
  const tries = [
    { comments, requestChanges },
    ...(requestChanges && ids.length > 0
      ? [
          { comments, requestChanges: false },
          { comments: [], requestChanges },
        ]
      : []),
  ];
  for (const attempt of tries.filter((each) => each.comments.length > 0 || each.requestChanges)) {
    const label = marker("review", report.head, ...(attempt.comments.length > 0 ? ids.slice(0, 1) : []));
    const review = { ...attempt, head: report.head, body: `${label}\n${reviewBody(report, attempt.comments.length)}` };
    if (await submit(forge, review, label)) return attempt.comments.length > 0 ? ids : [];
  }
  return [];
}

async function submit(forge: Forge, review: NewReview, label: string): Promise<boolean> {
  const landed = async (): Promise<true | undefined> => {
    const wanted = review.requestChanges ? "changes-requested" : "other";
    return (
      findMarked(
        (await forge.reviews()).filter(({ state }) => state === wanted),
        label,
      ) && true
    );
  };
  const post = (): Promise<true | undefined> =>
    unless(
      [422],
      writeOnce(() => forge.createReview(review).then(() => true as const), landed),
    );
  if (await post()) return true;
  // A pending review of ours makes the host refuse every later one. A person's own draft is theirs to keep.
  const pending = (await forge.reviews()).filter(
    ({ own, state, author, body }) =>
      own && state === "pending" && (author.endsWith("[bot]") || body.startsWith("<!-- crosscheck:")),
  );
  for (const stuck of pending) await forge.withdrawReview(stuck, "");
  return pending.length > 0 && (await post()) === true;
}

/** Replies in a thread, unless that reply is already there. */
export async function replyOnce(forge: Forge, thread: InlineComment, label: string, text: string): Promise<void> {
  await writeOnce(
    () => forge.reply(thread, `${label}\n${text}`).then(() => true),
    async () => findMarked(await forge.inlineComments(), label) && true,
  );
}
