import type { Policy } from "../../config/policy.js";
import { type Forge, type InlineComment, type NewReview, type Review, succeeds } from "../../forge/forge.js";
import { marker, markerOf, readReviewMarker, reviewMarker, startsWithMarker } from "../../forge/markers.js";
import { writeOnce } from "../../forge/retry.js";
import { reviewBody } from "../../render/comments.js";
import { inlineComment } from "../../render/finding.js";
import { MAX_COMMENT_BYTES } from "../../render/fit.js";
import type { View } from "../../render/markdown.js";
import type { Finding, Report } from "../../review/report.js";
import { isDoubtful, isStanding } from "../../review/verdict/verdict.js";
import { findAnchor } from "./anchors.js";

export interface InlineInput {
  forge: Forge;
  report: Report;
  policy: Policy;
  view: View;
  threads: ReadonlyMap<string, InlineComment>;
  reviews: readonly Review[];
  /** A request for changes is due, and none stands. */
  requestChanges: boolean;
}

type Draft = { id: string; comment: NewReview["comments"][number] };

/** Posts one review with the findings that have not been posted yet. Returns the ids of those that got a thread. */
export async function postReview(input: InlineInput): Promise<string[]> {
  const { forge, report, reviews } = input;
  const earlier = reviews.flatMap((review) => (review.state !== "pending" && readReviewMarker(review)) || []);
  // A comment that someone has deleted is not posted again, but the summary then shows its finding in full.
  const drafts = await draftComments(input, new Set(earlier.flatMap(({ findings }) => findings)));
  // Nor is a request that a maintainer has dismissed made again, until there is a new head or a new finding.
  const dismissed = drafts.length === 0 && earlier.some(({ head, requested }) => requested && head === report.head);
  const requestChanges = input.requestChanges && !dismissed;
  if (drafts.length === 0 && !requestChanges) return [];

  const post = (some: readonly Draft[], request = false): Promise<boolean> => {
    const label = reviewMarker(report.head, request, idsOf(some));
    const body = `${label}\n${reviewBody(report, some.length, input.view)}`;
    const comments = some.map(({ comment }) => comment);
    return submit(forge, { head: report.head, body, requestChanges: request, comments }, label);
  };
  if ((await post(drafts, requestChanges)) || drafts.length === 0) return idsOf(drafts);
  // The host does not say whether it refused an anchor, or a request for changes to one's own pull request.
  const posted = requestChanges && (await post(drafts)) ? drafts : await bisect(drafts, post);
  if (requestChanges) await post([], true);
  return idsOf(posted);
}

function idsOf(drafts: readonly Draft[]): string[] {
  return drafts.map(({ id }) => id);
}

/** A thread asks for an answer. For a small flaw, or one model's unconfirmed claim, a line in the summary is enough. */
export function deservesThread(finding: Finding, { min_severity = "P2" }: Policy): boolean {
  return finding.severity <= min_severity && !isDoubtful(finding) && !finding.commit && finding.issue === undefined;
}

async function draftComments(
  { forge, report, policy, view, threads }: InlineInput,
  posted: ReadonlySet<string>,
): Promise<Draft[]> {
  const standing = report.findings.filter(isStanding);
  const unposted = standing.filter(({ id }) => !threads.has(id) && !posted.has(id));
  const waiting = unposted.filter((finding) => deservesThread(finding, policy));
  const room = policy.max_inline - (standing.length - unposted.length);
  if (waiting.length === 0 || room <= 0) return [];
  const patches = await forge.patches();
  const drafts: Draft[] = [];
  for (const finding of waiting) {
    const anchor = findAnchor(finding, patches.get(finding.path) ?? "");
    if (!anchor || drafts.length === room) continue;
    const exact = anchor.side === "head" && anchor.line === finding.line && anchor.endLine === finding.endLine;
    const body = `${marker("finding", finding.id)}\n${inlineComment(finding, report, view, forge.suggestions && exact)}`;
    if (Buffer.byteLength(body) <= MAX_COMMENT_BYTES) drafts.push({ id: finding.id, comment: { ...anchor, body } });
  }
  return drafts;
}

/**
 * The host refuses a whole review for one bad anchor without naming it, so this halves the batch to find it.
 * If both halves are refused, the cause is not one anchor, and the summary shows them all.
 */
async function bisect(
  refused: readonly Draft[],
  post: (some: readonly Draft[]) => Promise<boolean>,
): Promise<readonly Draft[]> {
  if (refused.length < 2) return [];
  const middle = Math.ceil(refused.length / 2);
  const [first, second] = [refused.slice(0, middle), refused.slice(middle)];
  const [firstLanded, secondLanded] = [await post(first), await post(second)];
  if (firstLanded === secondLanded) return firstLanded ? refused : [];
  return firstLanded ? [...first, ...(await bisect(second, post))] : [...second, ...(await bisect(first, post))];
}

/** False if the host refuses it. */
async function submit(forge: Forge, review: NewReview, label: string): Promise<boolean> {
  const wanted = review.requestChanges ? "changes-requested" : "other";
  const create = (): Promise<void> => forge.createReview(review);
  const find = async (): Promise<Review | undefined> =>
    (await forge.reviews()).find((each) => each.state === wanted && markerOf(each) === label);
  const post = (): Promise<boolean> => succeeds([422], writeOnce(create, find));
  if (await post()) return true;
  // A pending review of ours makes the host refuse every later one. A person's own draft is theirs to keep.
  const pending = (await forge.reviews()).filter(
    ({ own, state, author, body }) =>
      own && state === "pending" && (author.endsWith("[bot]") || startsWithMarker(body)),
  );
  for (const stuck of pending) await forge.withdrawReview(stuck, "");
  return pending.length > 0 && post();
}
