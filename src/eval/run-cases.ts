import pLimit from "p-limit";
import { parsePolicy } from "../config/policy.js";
import { TrustedFiles } from "../config/trusted.js";
import type { Context } from "../review/context.js";
import type { RunConversation } from "../review/conversation/conversation.js";
import type { Account } from "../review/conversation/meter.js";
import type { EventSink, ReviewEvent } from "../review/events.js";
import { FAILURES } from "../review/failures.js";
import type { Reviewer } from "../reviewer/reviewer.js";
import { messageOf } from "../util/errors.js";
import { plural } from "../util/words.js";
import type { Case } from "./cases.js";
import type { Recording } from "./recording.js";
import { type Folders, openCase } from "./repositories.js";

const CASES_AT_ONCE = 6;

export interface Harness {
  reviewer: Reviewer;
  recording: Recording;
  folders: Folders;
  signal: AbortSignal;
  /** `ended` marks the last line about a case. */
  say?(line: string, about: { pr: string; ended?: boolean }): void;
  onEvent?: EventSink;
  /** The caps on a case's work, besides each piece's own budget. */
  accountsFor?(pr: string): readonly Account[];
}

/** One piece of work with the models on a case, under a budget of its own. */
export type CaseWork = <T>(use: (context: Context) => Promise<T>) => Promise<T>;

/** With a `problem`, the case is incomplete. */
export interface Measured<T> {
  result?: T;
  problem?: string;
}

export interface CaseStatus {
  pr: string;
  status: "done" | "incomplete" | "failed";
  problem?: string;
}

interface CaseRun<T> {
  labelled: Case;
  ending: CaseStatus;
  result?: T;
}

/** The model that labels and matches, and the one that gives a backtest's baseline. */
export function rolesOf<T>(models: { panel: readonly T[]; auditors: readonly T[] }): { scorer: T; baseline: T } {
  const [baseline] = models.panel;
  if (!baseline) throw new Error("The panel has no model");
  return { scorer: models.auditors[0] ?? baseline, baseline };
}

/** Measures each case, a few at a time. One that fails spares the rest. */
export async function runCases<T>(
  cases: readonly Case[],
  harness: Harness,
  measure: (labelled: Case, work: CaseWork) => Promise<Measured<T>>,
): Promise<CaseRun<T>[]> {
  const { signal, say } = harness;
  let ended = 0;
  const runs = await pLimit(CASES_AT_ONCE).map(cases, async (labelled): Promise<CaseRun<T>> => {
    const { pr } = labelled;
    if (!signal.aborted) say?.(`${pr}: started`, { pr });
    const { status, problem, result } = await withCase(labelled, harness, (work) => measure(labelled, work)).then(
      (measured) => ({ status: measured.problem ? ("incomplete" as const) : ("done" as const), ...measured }),
      (error: unknown) => ({ status: "failed" as const, problem: messageOf(error), result: undefined }),
    );
    const words = problem ? `${status}: ${problem}` : status;
    if (!signal.aborted) say?.(`[${++ended}/${cases.length}] ${pr}: ${words}`, { pr, ended: true });
    return { labelled, ending: { pr, status, problem }, result };
  });
  // Only now, so that every open case has cleaned up.
  signal.throwIfAborted();
  return runs;
}

/** Opens a case for the length of `measure`. */
export async function withCase<T>(
  labelled: Case,
  harness: Harness,
  measure: (work: CaseWork) => Promise<T>,
): Promise<T> {
  const { reviewer, recording, folders, signal } = harness;
  const { pr } = labelled;
  signal.throwIfAborted();
  const source = await openCase(labelled, folders, signal);
  try {
    // Every case is measured alike, but what a repository keeps from models stays kept.
    const { never_send } = parsePolicy(await (await TrustedFiles.open(source.store, source.trusted)).policyFile());
    const prepared = await reviewer.prepare(source, { ...parsePolicy(), never_send });
    const wrap = (run: RunConversation): RunConversation => recording.wrap(run);
    const onEvent = (event: ReviewEvent): void => {
      const line = progressLine(event);
      if (line) harness.say?.(`${pr}: ${line}`, { pr });
      harness.onEvent?.(event);
    };
    const options = { signal, wrap, onEvent, accounts: harness.accountsFor?.(pr) };
    return await measure((use) => reviewer.work(prepared, options, use));
  } finally {
    await source.store.close();
  }
}

function progressLine(event: ReviewEvent): string | undefined {
  if (event.type === "failed") return `${event.model}, ${event.task}: ${FAILURES[event.failure.kind].label}`;
  if (event.type === "reviewed" && event.run.status === "done")
    return `${event.run.model}, ${event.lens}: ${plural(event.claims.length, "finding")}`;
  if (event.type === "auditing" && event.ruled === 0 && event.total > 0)
    return `auditing ${plural(event.total, "finding")}`;
  return undefined;
}
