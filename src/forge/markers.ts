import type { Comment } from "./forge.js";

/** The hidden labels by which we find our own comments again. They count only in comments that we wrote. */

export function marker(...name: readonly (string | number)[]): string {
  return `<!-- crosscheck:${name.join(":").replaceAll(">", "%3E")} -->`;
}

export const SUMMARY = marker("summary");
export const AUDIT = marker("audit");

export function findMarked<T extends Comment>(comments: readonly T[], label: string): T | undefined {
  return comments.find(({ own, body }) => own && body.startsWith(label));
}

/** A review says which head it is about, whether it requested changes, and which findings it posted. */
export function reviewMarker(head: string, requestChanges: boolean, findings: readonly string[]): string {
  return marker("review", head, requestChanges ? "request" : "comment", ...findings);
}

export function readReviewMarker({
  own,
  body,
}: Comment): { head: string; requested: boolean; findings: string[] } | undefined {
  const [head, kind, ...findings] = /^<!-- crosscheck:review:([\w:]+) -->/.exec(body)?.[1]?.split(":") ?? [];
  return own && head ? { head, requested: kind === "request", findings } : undefined;
}

/** The id of the finding that an inline comment of ours is about. */
export function findingIdOf({ own, body }: Comment): string | undefined {
  return own ? /^<!-- crosscheck:finding:(\w+) -->/.exec(body)?.[1] : undefined;
}
