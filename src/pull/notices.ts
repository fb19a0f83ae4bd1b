import { ForgeError } from "../forge/forge.js";
import { codeBlock, codeSpan } from "../render/literal.js";
import { shorten } from "../render/markdown.js";
import { NoRoomError } from "../repo/mirror/cache.js";
import { FetchError } from "../repo/mirror/mirror.js";
import type { Notice } from "../review/state.js";
import { LimitError, PolicyError, UsageError } from "../util/errors.js";

/** Every reason that a pull request can be given for having no review. Raw errors go to the operator's log alone. */

const COMMAND = "Someone with write access can comment `/crosscheck review`";

export const NOTICES = {
  draft: {
    kind: "skipped",
    title: "Skipped: draft",
    text: `It is reviewed once it is ready. ${COMMAND} to have that done now.`,
  },
  fork: {
    kind: "held",
    title: "Waiting for a maintainer",
    text: `This pull request comes from a fork, and reviews cost money. ${COMMAND} once; later pushes are then reviewed too.`,
  },
  manual: {
    kind: "held",
    title: "Not reviewed",
    text: `The policy's \`triggers\` do not cover this event. ${COMMAND}.`,
  },
  waiting: {
    kind: "waiting",
    title: "Waiting for further pushes",
    text: "The review starts once the pushes have stopped for a moment.",
  },
  superseded: {
    kind: "held",
    title: "Waiting for the newest commit",
    text: "A push cancelled the review that was running.",
  },
  closed: {
    kind: "failed",
    title: "Review cancelled",
    text: "The pull request was closed before its review had finished.",
  },
  interrupted: {
    kind: "failed",
    title: "Review interrupted",
    text: `It did not finish. ${COMMAND} to start it again.`,
  },
} as const satisfies Record<string, Notice>;

export function pausedNotice(by: string): Notice {
  return {
    kind: "held",
    title: "Paused",
    text: `${codeSpan(by)} paused automatic reviews. Comment \`/crosscheck resume\` to go on, or \`/crosscheck review\` for one review.`,
  };
}

export function skippedNotice(key: string): Notice {
  return {
    kind: "skipped",
    title: "Skipped by policy",
    text: `The policy's \`${key}\` covers this pull request. ${COMMAND} all the same.`,
  };
}

export type Cap = "pull" | "day";

export const CAP_WORDS: Readonly<Record<Cap, string>> = {
  pull: "This pull request has reached its spending cap. The operator can raise `CROSSCHECK_MAX_PR_USD` and `CROSSCHECK_MAX_PR_TOKENS`.",
  day: "This installation has reached today's spending cap, which starts again at midnight UTC. The operator can raise `CROSSCHECK_MAX_DAILY_USD` and `CROSSCHECK_MAX_DAILY_TOKENS`.",
};

export class CapReached extends UsageError {
  override name = "CapReached";

  constructor(cap: Cap) {
    super(CAP_WORDS[cap]);
  }
}

/** A retry would fail in the same way. */
export function isFinal(error: unknown): boolean {
  if (error instanceof NoRoomError) return error.lasting;
  return error instanceof PolicyError || error instanceof CapReached || error instanceof LimitError;
}

export function failureNotice(error: unknown, willRetry: boolean): Notice {
  const next = willRetry && !isFinal(error) ? "Crosscheck will try again shortly." : `${COMMAND} to try again.`;
  const { cause, text } = explain(error);
  return {
    kind: "failed",
    title: `Review incomplete: ${cause}`,
    text: `${text}\n\nThis commit has not been reviewed. ${next}`,
  };
}

export function editFailure(error: unknown): string {
  return `The description was edited, and the summary could not be brought up to date with it. ${explain(error).text}\n\n${COMMAND} to try again.`;
}

export function explain(error: unknown): { cause: string; text: string } {
  if (error instanceof PolicyError) {
    return {
      cause: "the policy is invalid",
      text: `Mend this, on the default branch unless it names another place:\n\n${codeBlock(shorten(error.message, 2000), "text")}`,
    };
  }
  if (error instanceof CapReached) return { cause: "spending cap reached", text: error.message };
  if (error instanceof LimitError) return { cause: "over a limit", text: error.message };
  if (error instanceof NoRoomError) return { cause: "no room for the code", text: error.message };
  if (error instanceof FetchError) {
    return {
      cause: "the code could not be fetched",
      text: "Fetching from the repository failed. The operator should check that Crosscheck can reach it and may read its contents.",
    };
  }
  if (error instanceof ForgeError) {
    return {
      cause: "the code host refused a request",
      text: "A request about this pull request failed. If that lasts, the operator can run `crosscheck doctor` to check the permissions.",
    };
  }
  return { cause: "internal error", text: "Crosscheck itself failed. The operator's log has the details." };
}
