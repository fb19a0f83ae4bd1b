import type { Task } from "./conversation/conversation.js";
import type { Failure } from "./failures.js";
import type { CheckedClaim } from "./panel/claims.js";
import type { LensInfo, Run, Usage } from "./report.js";
import type { Unnumbered } from "./state.js";

export type ReviewEvent =
  | { type: "started"; models: string[]; lenses: LensInfo[]; sweeper?: string; files: number }
  /** `claims` passed the citation check, but are not audited yet. */
  | { type: "reviewed"; lens: string; run: Run; claims: CheckedClaim[] }
  | { type: "swept"; run: Run; claims: CheckedClaim[] }
  | { type: "auditing"; ruled: number; total: number; findings: Unnumbered[] }
  | { type: "proving"; done: number; total: number }
  /** For each request that a provider accepted, however it ended. A replayed conversation makes none. */
  | { type: "spent"; model: string; usage: Usage }
  /** For the operator's log: `failure.detail` may hold a provider's own words. */
  | { type: "failed"; task: Task; model: string; lens?: string; failure: Failure };

export type EventSink = (event: ReviewEvent) => void;
