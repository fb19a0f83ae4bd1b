import type { Failure, FailureKind } from "../failures.js";
import type { Usage } from "../report.js";
import type { Spend, TokenCounts } from "../usage.js";

export type Task =
  | "review"
  | "sweep"
  | "ruling"
  | "proof"
  | "intent"
  | "ask"
  | "reply"
  | "extract"
  | "compare"
  | "match"
  | "label"
  | "baseline"
  | "probe";

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface ToolResult {
  text: string;
  /** The files whose lines `text` shows. */
  read?: string[];
  /** The repository could not answer, through no fault of the call's. */
  failed?: boolean;
}

export interface Toolbox {
  specs: readonly ToolSpec[];
  /** Never throws: a bad call is answered with what was wrong. */
  call(name: string, argumentsJson: string, maxChars: number): Promise<ToolResult>;
}

/** A parsed reply. One with an `objection` is sent back once; `answer` is what could be kept of it. */
export type Reading<T> = { answer: T; objection?: undefined } | { answer?: T; objection: Objection };

interface Objection {
  kind: FailureKind;
  /** What the model is told. Absent where a second try could not help. */
  message?: string;
  /** If the second try gives no answer, this one is kept, and the conversation ends with this status. */
  keepAs?: "done" | "failed";
}

/** One conversation's part of the review's meter. */
export interface ConversationMeter {
  usage: Usage;
  /** What `usage` counts for against the caps. */
  charged: Spend;
  /** The budget has no room for tool calls after a prompt of this size. */
  mustAnswer(promptTokens: number): boolean;
  /** Called before every HTTP request. Resolves to nothing if the request would pass a cap. */
  reserve(promptTokens: number): Promise<Reservation | undefined>;
}

export interface Reservation {
  /** The longest reply that can be paid for, where that is a short one. */
  maxOutput?: number;
  /** Called once, when the request ends. Without usage, the provider did not accept it and it is refunded. */
  settle(usage?: Usage & TokenCounts): Promise<void>;
}

/** One tool-using exchange with one model. Its answer is JSON data, so that a wrapper can store it. */
export interface Conversation<T> {
  /** A hash of everything that the answer depends on. */
  key: string;
  task: Task;
  lens?: string;
  model: string;
  system: string;
  /** The start of the user message, which conversations on the same files share byte for byte. */
  prefix: string;
  instruction: string;
  tools: Toolbox;
  /** What a model that cannot call tools is given in their place. */
  surroundings(maxChars: number): Promise<string>;
  /** `kept` is the answer that was kept of the reply that was sent back. */
  read(reply: string, kept?: T): Promise<Reading<T>>;
  /** It is part of a proof, and so within the proofs' share of the budget. */
  proving?: boolean;
  /** The turns in which it may call tools, if not the usual number. */
  toolTurns?: number;
  /** Fail at once in an outage, since someone is waiting for the result. */
  impatient?: boolean;
  meter?: ConversationMeter;
}

export type Outcome<T> = { filesRead: string[]; usage: Usage; durationMs: number } & (
  | { status: "done"; answer: T }
  | { status: "failed"; failure: Failure; answer?: T }
);

/** Rows from earlier releases do not say what they were charged. */
export type StoredOutcome = Outcome<unknown> & { charged?: Spend };

/**
 * The engine's only way to a model. A model's failure is a value; it rejects when `signal` aborts, or on a bug.
 * The meter, replay and resume are wrappers of this function.
 */
export type RunConversation = <T>(conversation: Conversation<T>, signal: AbortSignal) => Promise<Outcome<T>>;
