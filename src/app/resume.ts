import type { Conversation, Outcome, RunConversation } from "../review/conversation.js";
import { NO_USAGE } from "../review/usage.js";
import type { Records } from "../store/records.js";
import type { Allowance } from "./session.js";

/** Stores each conversation as it ends, so that a job that starts again pays only for what was in flight. */
export function withResume(
  run: RunConversation,
  records: Records,
  jobId: string,
  onError: (error: unknown) => void,
): RunConversation {
  return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
    const stored = await records.loadConversation(jobId, conversation.key).catch(onError);
    if (stored) return stored as Outcome<T>;
    const outcome = await run(conversation, signal);
    // A failure that cost nothing is worth another try. And an answer that cannot be stored is still an answer.
    if (outcome.status === "done" || outcome.usage.calls > 0)
      await records.saveConversation(jobId, conversation.key, outcome).catch(onError);
    return outcome;
  };
}

export interface DailyAccount {
  left(): Promise<Allowance>;
  charge(usage: Outcome<unknown>["usage"]): Promise<void>;
}

/** Charges each call to the installation's day as it ends, and starts no conversation once the day's cap is reached. */
export function withDailyCap(
  run: RunConversation,
  account: DailyAccount,
  onError: (error: unknown) => void,
): RunConversation {
  return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
    const left = await account.left().catch(onError);
    if (left && (left.tokens <= 0 || left.usd < 0)) {
      return {
        status: "failed",
        failure: { kind: "budget", detail: "The daily cap is reached" },
        filesRead: [],
        usage: NO_USAGE,
        durationMs: 0,
      };
    }
    const charges: Promise<void>[] = [];
    const meter: Conversation<T>["meter"] = {
      before: (tokens) => conversation.meter?.before(tokens) ?? "go",
      after(usage) {
        conversation.meter?.after(usage);
        if (usage.calls > 0) charges.push(account.charge(usage).catch(onError));
      },
    };
    return run({ ...conversation, meter }, signal).finally(() => Promise.all(charges));
  };
}
