import type { InlineComment } from "../../forge/forge.js";
import type { Detail } from "../../render/markdown.js";
import type { PrState } from "../../review/state.js";
import type { PullSession } from "../session.js";

/** A command's circumstances. Its author has already been found to be allowed to give it. */
export interface Order {
  session: PullSession;
  author: string;
  /** The head when it was given. */
  head: string;
  /** The inline thread that it was given in, if any. */
  thread: InlineComment[];
  /** Its change to the state has been saved before. */
  repeated: boolean;
  /** Records it as carried out. Saved together with its change. */
  done: Partial<PrState>;
}

/** The reply, as Markdown. Undefined when the summary comment is the answer. */
export type Outcome = string | ((detail: Detail) => string) | undefined;

/** Saves a command's change, unless it has been saved before, and shows it on the pull request. */
export async function apply({ session, repeated, done }: Order, changes: Partial<PrState>): Promise<void> {
  await session.loadPolicy();
  if (!repeated) await session.update({ ...changes, ...done });
  await session.publish();
}
