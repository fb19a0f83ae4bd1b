import type { InlineComment } from "../../forge/forge.js";
import { SUMMARY } from "../../forge/markers.js";
import type { Render } from "../../render/fit.js";
import type { Notice, PrState } from "../../review/state.js";
import { PolicyError } from "../../util/errors.js";
import type { PullSession } from "../session.js";

/** One command, as it was given. Its author's permission has been checked. */
export interface Invocation {
  session: PullSession;
  author: string;
  /** The head when it was given. */
  head: string;
  /** The same for every delivery of it. */
  key: string;
  /** Of the comment that gave it. */
  url?: string;
  /** The inline thread that it was given in, if any, as far as the command itself. */
  thread: InlineComment[];
  /** Its change to the state has been saved before. */
  repeated: boolean;
  /** Records it as carried out. Saved together with its change. */
  done: Partial<PrState>;
  /** Replies where it was given, unless that has been done. */
  answer(words: Answer): Promise<void>;
}

/** The reply, as Markdown. Undefined when there is nothing more to say. */
export type Answer = string | Render | undefined;

/** Saves a command's change, unless it has been saved before, and shows it on the pull request. */
export async function apply(
  { session, repeated, done }: Invocation,
  changes: Partial<PrState>,
  notice?: Notice,
): Promise<void> {
  await session.loadPolicy().catch((error: unknown) => {
    // A notice needs only the gate. Otherwise nobody could override it for the change that mends a broken policy.
    if (!(error instanceof PolicyError) || !session.status || !("title" in session.status)) throw error;
  });
  if (!repeated)
    await (notice ? session.setStatus(notice, { ...changes, ...done }) : session.update({ ...changes, ...done }));
  await session.publish();
}

/** Posts the answer, and then the summary, which carries the state and shows the total. */
export async function deliver({ session, done, answer }: Invocation, words: Answer): Promise<undefined> {
  await answer(words);
  await session.update(done);
  if (session.comments.find(SUMMARY)) await session.publish().catch(session.services.onError);
}
