import type { Forge, InlineComment } from "../../forge/forge.js";
import { findingIdOf, findMarked } from "../../forge/markers.js";
import { writeOnce } from "../../forge/retry.js";
import { fit, type Render } from "../../render/fit.js";
import type { Finding } from "../../review/report.js";

/** Leaves room for the marker. */
const MAX_REPLY_BYTES = 60_000;

/** Each finding's thread, by the finding's id. */
export function threadsOf(
  findings: readonly Finding[],
  comments: readonly InlineComment[],
): Map<string, InlineComment> {
  const byId = new Map(comments.map((comment) => [findingIdOf(comment), comment]));
  return new Map(
    findings.flatMap(({ id }) => {
      const thread = byId.get(id);
      return thread ? [[id, thread] as const] : [];
    }),
  );
}

/** The finding that a thread is about, if it is one of ours. */
export function findingOf<T extends Finding>(thread: readonly InlineComment[], findings: readonly T[]): T | undefined {
  const ids = new Set(thread.map(findingIdOf));
  return findings.find(({ id }) => ids.has(id));
}

/** Replies in a thread, unless that reply is already there. */
export async function replyOnce(forge: Forge, thread: InlineComment, label: string, render: Render): Promise<void> {
  const text = await fit(render, MAX_REPLY_BYTES);
  await writeOnce(
    () => forge.reply(thread, `${label}\n${text}`),
    async () => findMarked(await forge.inlineComments(), label),
  );
}
