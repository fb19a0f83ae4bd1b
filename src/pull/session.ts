import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { type Policy, parsePolicy, readGate } from "../config/policy.js";
import { type Forge, type PullRequest, unless } from "../forge/forge.js";
import { SUMMARY } from "../forge/markers.js";
import { isSeverePreExisting, waivedBlockers } from "../render/wording.js";
import type { Context } from "../review/context.js";
import { type Account, type Entry, isOverdrawn } from "../review/conversation/meter.js";
import type { EventSink } from "../review/events.js";
import type { Request, Testimony } from "../review/plan.js";
import type { Report } from "../review/report.js";
import {
  EMPTY_STATE,
  earlierHeads,
  type HeadStatus,
  isAbout,
  type Notice,
  type PrState,
  runningHead,
} from "../review/state.js";
import { addSpend, isUsedUp, NO_SPEND, remaining, SPEND_UNITS, type Spend } from "../review/usage.js";
import { reportOf } from "../review/verdict/conclude.js";
import { type Checkout, checkOut, unlessConfidential } from "../reviewer/checkout.js";
import type { Prepared } from "../reviewer/prepare.js";
import type { Reviewer, RunOptions } from "../reviewer/reviewer.js";
import { type Cap, CapReached } from "./notices.js";
import { resultOf } from "./posting/gate.js";
import { OwnComments } from "./posting/own-comments.js";
import { type Posting, type PostingOptions, publish } from "./posting/publish.js";
import { decodeState } from "./posting/state-marker.js";

const MAX_EARLIER_HEADS = 20;

/** What work on a pull request needs from whoever runs it: the server, the Action or the command line. */
export interface Services extends Omit<RunOptions, "accounts">, PostingOptions {
  forge: Forge;
  reviewer: Reviewer;
  mirrorDir: string;
  /** Stores the state. The summary comment holds a second copy. */
  stateStore?: {
    load(): Promise<PrState | undefined>;
    save(state: PrState, options?: { evenIfStopped?: boolean }): Promise<void>;
  };
  /** The repository's memory, which needs a database. Adding from the same `source` again adds nothing. */
  testimony?: {
    list(): Promise<Testimony[]>;
    add(source: string, said: Omit<Testimony, "number">): Promise<number | undefined>;
    remove(number: number): Promise<boolean>;
  };
  /** The installation's spending today, over all processes. */
  day?: Account & { left(): Promise<Spend> };
  /** What earlier attempts at this job were charged for the conversations that this one can replay. */
  prepaid?(): Promise<Spend>;
  onReport?(report: Report): Promise<void> | void;
  /** The head's review again, with its proofs and their cost. */
  onProofs?(report: Report): Promise<void>;
  /** Called with the reason why the work has no result, whether or not it rejects. */
  onNoResult?(why: { notice: Notice } | { error: unknown }): void;
  /** Only a server can come back later to finish an incomplete review. */
  planRetry?(report: Report): PrState["retry"];
}

/** One pull request, for the length of one job. */
export class PullSession implements Posting {
  policy: Policy = parsePolicy(undefined);
  /** The cap that left the latest plan less than a review's usual budget, or that ran out under it. */
  limitedBy?: Cap;
  /** Saves run one at a time, so that an older state cannot overwrite a newer. */
  readonly #inTurn = pLimit(1);
  /** A queued save of the spending. Amounts that are added before it starts share it. */
  #queuedSpendSave?: Promise<void>;
  #checkout?: Promise<Checkout>;
  readonly forge: Forge;

  private constructor(
    readonly services: Services,
    public pull: PullRequest,
    public state: PrState,
    readonly comments: OwnComments,
  ) {
    this.forge = services.forge;
  }

  static async with<T>(services: Services, use: (session: PullSession) => Promise<T>): Promise<T> {
    const { forge, stateStore, stateKey } = services;
    const [pull, all, stored] = await Promise.all([forge.pull(), forge.comments(), stateStore?.load()]);
    const comments = new OwnComments(forge, all);
    const posted = decodeState(comments.find(SUMMARY)?.body ?? "", stateKey);
    // The stored copy wins a tie, because the posted one may have been shortened.
    const state = (stored && stored.revision >= (posted?.revision ?? 0) ? stored : posted) ?? EMPTY_STATE;
    const session = new PullSession(services, pull, state, comments);
    try {
      return await use(session);
    } finally {
      await session.#checkout?.then(
        (checkout) => checkout.close(),
        () => {},
      );
    }
  }

  /** Reads the policy from the default branch. Even if that fails, the gate is kept, so that a failure cannot pass it. */
  async loadPolicy(): Promise<Checkout> {
    const { forge, pull, services } = this;
    this.#checkout ??= checkOut(forge, pull, services.mirrorDir, services.signal, services.reviewer.settings);
    try {
      const checkout = await this.#checkout;
      this.policy = parsePolicy(checkout.policyFile);
      return checkout;
    } catch (error) {
      const overApi = async (): Promise<Checkout["policyFile"]> =>
        (await forge.policyFile("own", pull)) ?? unlessConfidential(await forge.policyFile("owner", pull));
      // A policy that cannot be read at all may have a gate.
      const gate = await this.#checkout
        .then(({ policyFile }) => policyFile, overApi)
        .then(readGate, () => "check" as const);
      this.policy = { ...this.policy, gate };
      throw error;
    }
  }

  /**
   * Fetches the change, and plans work on it within what the pull request and the day have left. With nothing left
   * it throws, unless `evenAtCap` says that the work may need no model.
   */
  async prepare(request?: Request, { evenAtCap = false } = {}): Promise<Prepared> {
    const { reviewer, day, prepaid } = this.services;
    const { spent } = this.state;
    const { prCap } = reviewer.settings;
    // Replayed conversations use up the review's budget again, so they must not also lower it.
    const [credit = NO_SPEND, today] = await Promise.all([prepaid?.(), day?.left()]);
    const left = { pull: addSpend(remaining(prCap, spent), credit), day: today && addSpend(today, credit) };
    for (const cap of ["pull", "day"] as const) {
      if (isUsedUp(left[cap]) && !evenAtCap) throw new CapReached(cap);
    }
    const source = await (await this.loadPolicy()).source(earlierHeads(this.state).slice(0, MAX_EARLIER_HEADS));
    const { snapshot, plan } = await reviewer.prepare(source, this.policy, request);
    const least = (unit: keyof Spend): number =>
      Math.min(plan.budget[unit], left.pull[unit], left.day?.[unit] ?? Infinity);
    const budget = { ...plan.budget, tokens: least("tokens"), usd: least("usd") };
    const lowered = SPEND_UNITS.filter((unit) => budget[unit] < plan.budget[unit]);
    this.limitedBy = (["pull", "day"] as const).find((cap) =>
      lowered.some((unit) => left[cap]?.[unit] === budget[unit]),
    );
    return { snapshot, plan: { ...plan, budget, testimony: await this.services.testimony?.list() } };
  }

  work<T>(prepared: Prepared, use: (context: Context) => Promise<T>, watch?: EventSink): Promise<T> {
    const onEvent: EventSink = (event) => {
      this.services.onEvent?.(event);
      watch?.(event);
    };
    const { day } = this.services;
    const accounts = [this.#capped("pull", { add: (entry) => this.#addSpend(entry) })];
    if (day) accounts.push(this.#capped("day", day));
    return this.services.reviewer.work(prepared, { ...this.services, accounts, onEvent }, use);
  }

  /** Notes which cap has run out. */
  #capped(cap: Cap, account: Account): Account {
    return {
      add: async (entry) => {
        const left = await account.add(entry);
        if (left && isOverdrawn(left)) this.limitedBy = cap;
        return left;
      },
    };
  }

  /** Adds to the pull request's total. If the save fails, the next one carries the amount. */
  async #addSpend(entry: Entry): Promise<Spend> {
    const { stateStore, reviewer, onError } = this.services;
    const before = this.state.spent;
    const spent = { ...addSpend(before, entry), unpriced: before.unpriced || Boolean(entry.unpriced) };
    this.state = { ...this.state, spent, revision: this.state.revision + 1 };
    this.#queuedSpendSave ??= this.#inTurn(async () => {
      this.#queuedSpendSave = undefined;
      await stateStore?.save(this.state, { evenIfStopped: true }).catch(onError);
    });
    await this.#queuedSpendSave;
    return remaining(reviewer.settings.prCap, spent);
  }

  /** Saves before anything is posted, so that a failed post is repeated without the work behind it. */
  async update(changes: Partial<PrState>): Promise<void> {
    const next: PrState = JSON.parse(JSON.stringify({ ...this.state, ...changes }));
    if (isDeepStrictEqual(next, this.state)) return;
    this.state = { ...next, revision: this.state.revision + 1 };
    await this.#inTurn(() => this.services.stateStore?.save(this.state));
  }

  /** The status of the head as it is now, if it has one yet. */
  get status(): HeadStatus | undefined {
    return isAbout(this.state.status, this.pull) ? this.state.status : undefined;
  }

  /** The latest review is of this head, against this base branch. */
  get hasReview(): boolean {
    const { review, baseBranch } = this.state;
    return review !== undefined && isAbout({ head: review.head, baseBranch }, this.pull);
  }

  /** As `hasReview`, unless that review failed and cost nothing, so that it may be tried again. */
  get isReviewed(): boolean {
    const report = this.hasReview && reportOf(this.state);
    return Boolean(report && (report.complete || report.usage.calls > 0));
  }

  /** `changes` are saved together with it. */
  async setStatus(status: { kind: "reviewing" | "reviewed" } | Notice, changes: Partial<PrState> = {}): Promise<void> {
    const { head, baseBranch } = this.pull;
    await this.#closeAbandonedCheck();
    await this.update({ ...changes, status: { ...status, head, baseBranch } });
  }

  /** Says why the head has no review. */
  async announce(notice: Notice): Promise<void> {
    this.services.onNoResult?.({ notice });
    await this.setStatus(notice);
    await this.publish();
  }

  /** Closes the check that an interrupted review left running on an older head. */
  async #closeAbandonedCheck(): Promise<void> {
    const running = runningHead(this.state);
    if (!running || running === this.pull.head) return;
    const state = this.policy.gate === "advisory" ? "neutral" : "failure";
    const summary = "A newer commit replaced this one before its review had finished.";
    await unless(
      [404, 422],
      this.forge.setCheck({ head: running, state, title: "Superseded by a newer commit", summary, unfinished: true }),
    );
  }

  async publish(): Promise<void> {
    const { thumbsUp = false } = this.state;
    const result = resultOf(this.state, this.pull);
    const wanted = this.policy.thumbs_up && result.kind === "reviewed" && deservesThumbsUp(result.report);
    if (wanted !== thumbsUp) {
      await this.forge.setThumbsUp(wanted).then(() => this.update({ thumbsUp: wanted }), this.services.onError);
    }
    await publish(this);
  }
}

function deservesThumbsUp(report: Report): boolean {
  const caveats = [...report.shortfalls, ...(report.credentials ?? []), ...waivedBlockers(report)];
  return report.verdict === "clean" && caveats.length === 0 && !report.findings.some(isSeverePreExisting);
}
