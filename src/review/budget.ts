import { sum } from "../collections.js";
import type { Conversation, Meter, Outcome, RunConversation } from "./conversation.js";
import type { Budget, Model } from "./plan.js";
import type { Usage } from "./report.js";
import { addUsage, NO_USAGE, SPEND_UNITS, type Spend, totalTokens } from "./usage.js";

/** The rest is kept for the audit, so that a review never ends with findings that nobody could check. */
export const PANEL_SHARE = 0.75;
const REPLY_TOKENS = 1000;

/** Stops conversations at the review's limits of tokens, money and time. */
export function withBudget(
  run: RunConversation,
  budget: Budget,
  models: readonly Model[],
  onSpent: (usage: Usage) => void,
): RunConversation {
  const spent: Spend = { tokens: 0, usd: 0 };
  /** Each open conversation's latest call, and whether it is still in flight. */
  const open = new Map<Conversation<unknown>, Spend & { inFlight: boolean }>();
  const panelTime = AbortSignal.timeout(Math.round(budget.ms * PANEL_SHARE));
  const allTime = AbortSignal.timeout(budget.ms);

  return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
    const reviewing = conversation.task === "review" || conversation.task === "sweep";
    const [share, time] = reviewing ? [PANEL_SHARE, panelTime] : [1, allTime];
    const price = models.find((model) => model.id === conversation.model)?.price;
    const within = (calls: readonly Spend[]): boolean =>
      SPEND_UNITS.every((unit) => spent[unit] + sum(calls.map((call) => call[unit])) <= budget[unit] * share);

    let usage = NO_USAGE;
    const meter: Meter = {
      before(promptTokens) {
        const tokens = { promptTokens, cachedTokens: 0, completionTokens: REPLY_TOKENS };
        const call = { tokens: totalTokens(tokens), usd: price?.(tokens) ?? 0, inFlight: true };
        const inFlight = [call, ...[...open.values()].filter((other) => other.inFlight)];
        if (!within(inFlight)) return "stop";
        open.set(conversation, call);
        // Tool calls are only worth making while every open conversation can still afford its answer.
        return within([...inFlight, ...open.values()]) ? "go" : "last";
      },
      after(used: Usage) {
        usage = addUsage(usage, used);
        onSpent(used);
        spent.tokens += totalTokens(used);
        spent.usd += used.cost ?? 0;
        const call = open.get(conversation);
        if (call) call.inFlight = false;
      },
    };

    const started = performance.now();
    try {
      const outcome = await run({ ...conversation, meter }, AbortSignal.any([signal, time]));
      // A stored outcome made no call now, but was paid for by this same review.
      if (usage.calls === 0 && outcome.usage.calls > 0) meter.after(outcome.usage);
      return outcome;
    } catch (error) {
      if (signal.aborted || !time.aborted) throw error;
      const durationMs = Math.round(performance.now() - started);
      return { status: "failed", failure: { kind: "budget", detail: "Out of time" }, filesRead: [], usage, durationMs };
    } finally {
      open.delete(conversation);
    }
  };
}
