import type { Conversation, Meter, Outcome, RunConversation } from "../review/conversation.js";
import type { Usage } from "../review/report.js";
import { isUsedUp, type Spend } from "../review/usage.js";

/** One job's finished conversations. Neither call rejects: an answer that cannot be stored is still an answer. */
export interface Transcript {
  load(key: string): Promise<Outcome<unknown> | undefined>;
  save(key: string, outcome: Outcome<unknown>): Promise<void>;
}

/** Stores each conversation as it ends, so that a job that starts again pays only for what was in flight. */
export function withResume(run: RunConversation, transcript: Transcript): RunConversation {
  return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
    const stored = await transcript.load(conversation.key);
    if (stored) return stored as Outcome<T>;
    const outcome = await run(conversation, signal);
    // A failure that cost nothing is worth another try.
    if (outcome.status === "done" || outcome.usage.calls > 0) await transcript.save(conversation.key, outcome);
    return outcome;
  };
}

/** Both say what is left of the installation's day over all processes, or nothing if the store cannot be reached. */
export interface DailyAccount {
  left(): Promise<Spend | undefined>;
  charge(usage: Usage): Promise<Spend | undefined>;
}

/** Charges each call to the installation's day as it ends, and makes no further call once the cap is known to be reached. */
export function withDailyCap(run: RunConversation, account: DailyAccount): RunConversation {
  let reached = false;
  const note = (left: Spend | undefined): void => {
    if (isUsedUp(left)) reached = true;
  };
  return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
    note(await account.left());
    const charges: Promise<void>[] = [];
    const meter: Meter = {
      before: (tokens) => (reached ? "stop" : (conversation.meter?.before(tokens) ?? "go")),
      after(usage) {
        conversation.meter?.after(usage);
        if (usage.calls > 0) charges.push(account.charge(usage).then(note));
      },
    };
    return run({ ...conversation, meter }, signal).finally(() => Promise.all(charges));
  };
}
