import { LIMITS } from "../util/limits.js";
import { grouped } from "../util/words.js";

/**
 * Every way in which a conversation can fail, with the only words in which it is reported.
 * A provider's own text can hold keys, addresses or markup, so it goes to the operator's log alone.
 */
export const FAILURES = {
  auth: { label: "key rejected", advice: "The provider rejected its key. The operator should check that key." },
  billing: { label: "out of credit", advice: "The provider's account is out of credit or over its spending limit." },
  connection: { label: "unreachable", advice: "The provider could not be reached. The operator should check its URL." },
  forbidden: { label: "access denied", advice: "The provider does not let this key use this model." },
  not_found: {
    label: "model not found",
    advice: "The provider does not know this model. The operator should check its name, and the provider's URL.",
  },
  rate_limit: {
    label: "rate limited",
    advice: "The provider kept refusing requests as too many. Try again later, or lower its concurrency.",
  },
  server: { label: "provider error", advice: "The provider kept failing. Try again later." },
  bad_request: {
    label: "request refused",
    advice: "The provider refused the request. The operator can run `crosscheck doctor` to see why.",
  },
  code_host: {
    label: "code host error",
    advice: "The code host would not give the commit messages or an issue. Try again later.",
  },
  filtered: { label: "content filtered", advice: "The provider's content filter withheld the answer." },
  overflow: {
    label: "context too small",
    advice: "The code does not fit this model's context. The operator should give it a larger one.",
  },
  truncated: {
    label: "prompt truncated",
    advice: "The server silently dropped part of the prompt. Start Ollama with OLLAMA_CONTEXT_LENGTH=64000.",
  },
  timeout: { label: "timed out", advice: "The model took too long. Try again, or raise CROSSCHECK_TIMEOUT." },
  stalled: { label: "stalled", advice: "The model went silent. Try again, or raise CROSSCHECK_STALL_TIMEOUT." },
  cut_off: {
    label: "reply cut off",
    advice: "The model's answer was cut off twice. The operator can raise its `max_output`.",
  },
  malformed: {
    label: "unreadable reply",
    advice: "The model twice gave no valid answer. Try again, or use another model.",
  },
  only_reasoning: {
    label: "no answer",
    advice:
      "The model's replies came only as reasoning. The operator should check the server's reasoning parser, or use another model.",
  },
  runaway: {
    label: "did not finish",
    advice: `The model kept calling tools, or wrote past the limit of ${grouped(LIMITS.replyChars)} characters, without answering.`,
  },
  uncited: {
    label: "cited missing code",
    advice: "The model twice quoted only code that is not in the repository, so its review was discarded.",
  },
  too_many: {
    label: "too many findings",
    advice: `The model gave over ${LIMITS.replyFindings} findings in one reply, and only the first ${LIMITS.replyFindings} were checked. Split the change.`,
  },
  repository: {
    label: "repository unreadable",
    advice: "The model's tools kept failing, because git could not read the repository. Fetch or clone it again.",
  },
  budget: {
    label: "over budget",
    advice: "The review reached its limit of tokens, money or time. Split the change, or ask the operator to raise it.",
  },
  hidden: {
    label: "file is never sent",
    advice: "It is about a file that the policy's `never_send` keeps from models.",
  },
  internal: { label: "internal error", advice: "Crosscheck itself failed. The operator's log has the details." },
} as const;

export type FailureKind = keyof typeof FAILURES;

export interface Failure {
  kind: FailureKind;
  /** For the operator only. */
  detail?: string;
  /** How long the provider asked us to wait. */
  retryAfterMs?: number;
}

const TRANSIENT: readonly FailureKind[] = ["rate_limit", "server", "connection", "timeout", "stalled", "code_host"];

/** The cause is temporary, so the same request may succeed later. */
export function isTransient(kind: FailureKind | undefined): boolean {
  return kind !== undefined && TRANSIENT.includes(kind);
}

/** The least wait before a review with these failures is tried again. Undefined if none is temporary. */
export function retryDelay(failures: readonly Failure[]): number | undefined {
  const waits = failures.filter(({ kind }) => isTransient(kind)).map(({ retryAfterMs = 0 }) => retryAfterMs);
  return waits.length > 0 ? Math.max(...waits) : undefined;
}

/** What a log may say of a failure. The objection to a bad answer quotes code, which no log holds. */
export function loggable({ kind, detail = "" }: Failure): string {
  return kind === "malformed" || kind === "uncited" ? "" : detail;
}
