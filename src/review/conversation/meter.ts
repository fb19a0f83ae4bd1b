import { deadline } from "../../util/deadline.js";
import type { EventSink } from "../events.js";
import { everyModel, type Model, type Plan } from "../plan.js";
import type { Usage } from "../report.js";
import { addSpend, addUsage, NO_SPEND, NO_USAGE, remaining, SPEND_UNITS, type Spend } from "../usage.js";
import type { Conversation, ConversationMeter, Outcome, Reservation, RunConversation } from "./conversation.js";
import { chargeFor } from "./prices.js";

/** The rest is kept for the audit, so that a review never ends with findings that nobody could check. */
export const PANEL_SHARE = 0.75;
/** The most that proofs add. They come last, and get only what the review has left. */
const PROOF_SHARE = 0.5;
/** What is reserved for a reply until its length is known. */
const REPLY_TOKENS = 1000;
/** A higher limit would seldom bind, and many models refuse one. */
const SHORT_REPLY_TOKENS = 16_000;

export interface Entry extends Spend {
  /** When the request began, so that its reservation and its settlement fall on one day. */
  at: number;
  /** The model has no known price. */
  unpriced?: boolean;
  model: string;
  /** The part of this amount that has no known price. */
  unknown: Spend;
  /** What the request used, once it has ended. */
  usage?: Usage;
}

/** A running total with a cap: a review's, a pull request's, or an installation's for one day. */
export interface Account {
  /** Adds an amount, which may be negative. Resolves to what is then left, or to nothing if it could not be added. */
  add(entry: Entry): Promise<Spend | undefined>;
}

export interface MeterInput {
  plan: Plan;
  runConversation: RunConversation;
  /** The caps that outlast this review. */
  accounts: readonly Account[];
  onEvent: EventSink;
}

/**
 * Counts what one review spends, and stops it at any cap. Each request's estimate is booked before it is sent and
 * corrected when it ends, so that neither parallel requests nor a crash can hide a cost.
 */
export class Meter {
  /** The requests that have ended, and the conversations that were replayed. */
  usage: Usage = NO_USAGE;
  /** A cap has refused a request. */
  ranOut = false;
  /** Aborts when the review's time is up, counted from the meter's creation, or when the review is over. */
  readonly timeLimit: AbortSignal;
  readonly #panelTimeLimit: AbortSignal;
  readonly #input: MeterInput;
  #proofCap?: Spend;
  /** The same as `usage`, with the reservations of the requests in flight. */
  #booked: Spend = NO_SPEND;
  /** What each open conversation is expected to need beyond what is booked. */
  readonly #needs = new Map<Conversation<unknown>, Spend>();

  /** `finished` aborts when the review is over, which clears the timers. */
  constructor(input: MeterInput, finished: AbortSignal) {
    this.#input = input;
    this.timeLimit = deadline(input.plan.budget.ms, finished);
    this.#panelTimeLimit = deadline(Math.round(input.plan.budget.ms * PANEL_SHARE), finished);
  }

  async run<T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> {
    const { plan, runConversation } = this.#input;
    const { budget } = plan;
    const reviewing = conversation.task === "review" || conversation.task === "sweep";
    const [share, time] = reviewing ? [PANEL_SHARE, this.#panelTimeLimit] : [1, this.timeLimit];
    const model = everyModel(plan).find(({ id }) => id === conversation.model);
    if (!model) throw new Error(`The plan has no model ${conversation.model}`);
    const cap = conversation.proving ? this.#capOnProofs() : { tokens: budget.tokens * share, usd: budget.usd * share };
    const meter = this.#open(conversation, model, cap);
    const started = performance.now();
    try {
      const outcome = await runConversation({ ...conversation, meter }, AbortSignal.any([signal, time]));
      // A stored outcome is part of this review, but the other accounts were charged when it was made.
      if (meter.usage.calls === 0 && outcome.usage.calls > 0) {
        this.usage = addUsage(this.usage, outcome.usage);
        this.#booked = addSpend(this.#booked, chargeFor(model, outcome.usage));
      }
      return outcome;
    } catch (error) {
      if (signal.aborted || !time.aborted) throw error;
      const failure = { kind: "budget", detail: "Out of time" } as const;
      const durationMs = Math.round(performance.now() - started);
      return { status: "failed", failure, filesRead: [], usage: meter.usage, durationMs };
    } finally {
      this.#needs.delete(conversation);
    }
  }

  #capOnProofs(): Spend {
    const { budget } = this.#input.plan;
    const most = (unit: keyof Spend): number => Math.min(budget[unit], this.#booked[unit] + budget[unit] * PROOF_SHARE);
    this.#proofCap ??= { tokens: most("tokens"), usd: most("usd") };
    return this.#proofCap;
  }

  #open(conversation: Conversation<unknown>, model: Model, cap: Spend): ConversationMeter {
    const review: Account = {
      add: async (entry) => {
        this.#booked = addSpend(this.#booked, entry);
        return remaining(cap, this.#booked);
      },
    };
    const meter: ConversationMeter = {
      usage: NO_USAGE,
      charged: NO_SPEND,
      // Tool calls are only worth making while every open conversation can still afford its answer.
      mustAnswer: (promptTokens) => {
        const request = estimate(model, promptTokens, REPLY_TOKENS);
        this.#needs.set(conversation, addSpend(request, request));
        return isOverdrawn(remaining(cap, addSpend(this.#booked, ...this.#needs.values())));
      },
      reserve: async (promptTokens): Promise<Reservation | undefined> => {
        const request = estimate(model, promptTokens, REPLY_TOKENS);
        // Decided at once, so that a request that cannot fit does not crowd out a smaller one.
        const fits = !isOverdrawn(remaining(cap, addSpend(this.#booked, request)));
        this.#needs.set(conversation, request);
        const booking = fits ? await book([review, ...this.#input.accounts], model, request) : undefined;
        if (!booking) {
          this.ranOut = true;
          return undefined;
        }
        return {
          maxOutput: affordableReply(model, promptTokens, booking.left),
          settle: (usage) => {
            if (!usage) return booking.settle(NO_SPEND);
            const charge = chargeFor(model, usage);
            meter.usage = addUsage(meter.usage, usage);
            meter.charged = addSpend(meter.charged, charge);
            this.usage = addUsage(this.usage, usage);
            this.#input.onEvent({ type: "spent", model: model.id, usage });
            return booking.settle(charge, usage);
          },
        };
      },
    };
    return meter;
  }
}

interface Booking {
  /** What each account has left besides. */
  left: Spend[];
  settle(charge: Spend, usage?: Usage): Promise<void>;
}

/** Books `amount` in every account, or in none if it passes a cap. */
async function book(accounts: readonly Account[], model: Model, amount: Spend): Promise<Booking | undefined> {
  const request = { at: Date.now(), model: model.id };
  const unknown = model.price(NO_USAGE) === null ? amount : NO_SPEND;
  const answers = await Promise.all(accounts.map((account) => account.add({ ...request, ...amount, unknown })));
  const booking: Booking = {
    left: answers.filter((left) => left !== undefined),
    async settle(charge, usage) {
      const unpriced = usage?.cost === null;
      const whole = { ...request, ...charge, unknown: unpriced ? charge : NO_SPEND, unpriced, usage };
      const rest = { ...whole, ...remaining(charge, amount), unknown: remaining(whole.unknown, unknown) };
      // An account that could not be reached holds no reservation to set against the charge.
      await Promise.all(accounts.map((account, index) => account.add(answers[index] ? rest : whole)));
    },
  };
  if (!booking.left.some(isOverdrawn)) return booking;
  await booking.settle(NO_SPEND);
  return undefined;
}

export function isOverdrawn(left: Spend): boolean {
  return SPEND_UNITS.some((unit) => left[unit] < 0);
}

/** Assumes no caching. */
function estimate(model: Model, promptTokens: number, completionTokens: number): Spend {
  const tokens = { promptTokens, cachedTokens: 0, completionTokens };
  return chargeFor(model, { ...tokens, cost: model.price(tokens) });
}

/** The longest reply that every account can pay for, if that is a short one. */
function affordableReply(model: Model, promptTokens: number, left: readonly Spend[]): number | undefined {
  const extra = remaining(
    estimate(model, promptTokens, SHORT_REPLY_TOKENS),
    estimate(model, promptTokens, REPLY_TOKENS),
  );
  const shares = SPEND_UNITS.flatMap((unit) => (extra[unit] > 0 ? left.map((each) => each[unit] / extra[unit]) : []));
  const share = Math.min(...shares);
  return share < 1 ? REPLY_TOKENS + Math.floor(share * (SHORT_REPLY_TOKENS - REPLY_TOKENS)) : undefined;
}
