import type { Comment } from "./forge.js";

/** The hidden HTML comments by which we find our own comments again. They count only in comments that we wrote. */

export function marker(...name: readonly (string | number)[]): string {
  return `<!-- crosscheck:${name.join(":").replaceAll(">", "%3E")} -->`;
}

export const SUMMARY = marker("summary");
export const AUDIT = marker("audit");

const MARKER = /<!-- crosscheck:(?:(?!<!--)[^>\n])* -->/g;

/** Whether a text is one of ours, as we wrote it. Only the author of a comment can prove that. */
export function startsWithMarker(body: string): boolean {
  return body.startsWith("<!-- crosscheck:");
}

/** The markers in a comment, in order. One in a quotation belongs to the comment that is quoted. */
export function markersIn(body: string): string[] {
  return body.split(/[\r\n]/).flatMap((row) => (/^\s*>/.test(row) ? [] : (row.match(MARKER) ?? [])));
}

/**
 * A maintainer can type above our marker, so it need not open the comment. Only the first one counts, and we write
 * ours before any text of a model's.
 */
export function markerOf({ own, body }: Pick<Comment, "own" | "body">): string {
  return (own && markersIn(body)[0]) || "";
}

/** A comment that is as we wrote it wins over one that has text above its marker. */
export function findMarked<T extends Comment>(comments: readonly T[], label: string): T | undefined {
  const marked = comments.filter((comment) => markerOf(comment) === label);
  return marked.find(({ body }) => body.startsWith(label)) ?? marked[0];
}

export function withoutMarkers(body: string): string {
  return body.replace(MARKER, "").trim();
}

/** A review says which head it is about, whether it requested changes, and which findings it posted. */
export function reviewMarker(head: string, requestChanges: boolean, findings: readonly string[]): string {
  return marker("review", head, requestChanges ? "request" : "comment", ...findings);
}

export function readReviewMarker(
  review: Pick<Comment, "own" | "body">,
): { head: string; requested: boolean; findings: string[] } | undefined {
  const [head, kind, ...findings] =
    /^<!-- crosscheck:review:([\w:]+) -->/.exec(markerOf(review))?.[1]?.split(":") ?? [];
  return head ? { head, requested: kind === "request", findings } : undefined;
}

/** The id of the finding that an inline comment of ours is about. */
export function findingIdOf(comment: Comment): string | undefined {
  return /^<!-- crosscheck:finding:(\w+) -->/.exec(markerOf(comment))?.[1];
}
