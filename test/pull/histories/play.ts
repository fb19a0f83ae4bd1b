import { loadSettings } from "../../../src/config/settings.js";
import { intake } from "../../../src/pull/intake.js";
import type { Arrival } from "../../../src/pull/jobs.js";
import type { Services } from "../../../src/pull/session.js";
import { doWork } from "../../../src/pull/work.js";
import { Reviewer } from "../../../src/reviewer/reviewer.js";
import type { Name } from "./code.js";
import { MAINTAINER, MemoryForge } from "./forge.js";
import { Models } from "./models.js";
import { Oracle } from "./oracle.js";
import { readPosted, type Thread } from "./posted.js";
import { demand } from "./rule.js";
import { ACTIONS, type Event, type History, type Kind, type Step } from "./steps.js";
import { type Commit, type Git, PANEL, World } from "./world.js";

/** Nothing is sent to this address, since `wrap` answers in the models' place. */
const reviewer = new Reviewer(
  loadSettings({
    CROSSCHECK_MODELS: PANEL.join(),
    CROSSCHECK_AUDITOR: "other/judge",
    CROSSCHECK_PROVIDER_TEST_URL: "http://models.invalid/v1",
    CROSSCHECK_PROVIDER_OTHER_URL: "http://models.invalid/v1",
    CROSSCHECK_PUSH_DELAY: "0",
    CROSSCHECK_DATA_DIR: "unused",
  }),
);

/** For a step that has nothing to act on. One of the last two always has. */
const FALLBACKS: Kind[] = ["add a defect", "edit harmlessly"];

export interface Played {
  kind: Kind;
  words: string;
  /** What else came into play: a mood that changed an answer, or a thread resolved with a push. */
  twists: string[];
  verdict?: string;
  /** The summary's headline and findings, and what each thread has been told. */
  outcome?: string;
}

/** Plays a history and checks the pull request after every step. `log` has the steps so far, even if this throws. */
export async function play({ start, steps }: History, git: Git, log: Played[] = []) {
  try {
    const pull = new Pull(new World(git, start));
    for (const step of steps) await pull.take(step, log);
    return log;
  } finally {
    git.remove();
  }
}

class Pull {
  readonly #forge: MemoryForge;
  readonly #models: Models;
  readonly #oracle: Oracle;
  readonly #blockedBy = new Map<Commit, Name[]>();
  #stored?: string;
  #lastArrival?: Arrival;
  /** No model answered in the latest review. */
  #wasFree = false;

  constructor(readonly world: World) {
    this.#forge = new MemoryForge(world);
    this.#models = new Models(world);
    this.#oracle = new Oracle(world);
  }

  async take({ kind: wanted, choice, mood, resolves }: Step, log: Played[]) {
    const [forge, models, oracle] = [this.#forge, this.#models, this.#oracle];
    const before = readPosted(forge);
    const unresolved = before.threads.filter(({ first }) => !forge.resolved.has(first.id));
    let rest = choice;
    const pick = <T>(options: readonly T[]) => {
      const picked = options[rest % options.length];
      rest = Math.floor(rest / Math.max(1, options.length));
      return picked;
    };
    const blocked = this.#blockedBy.get(this.world.head) ?? [];
    const [kind, event] = firstPossible([wanted, ...FALLBACKS], {
      world: this.world,
      posted: before,
      unresolved,
      pick,
    });
    const played: Played = { kind, words: event.words, twists: [] };
    log.push(played);

    // A command to review afresh asks for a new opinion, whatever that is.
    const wasBlocked = event.type === "review" ? [] : [...blocked, ...(this.#blockedBy.get(this.world.head) ?? [])];
    models.startStep(
      mood,
      oracle.blockers().filter((name) => wasBlocked.includes(name)),
    );
    const thread = event.type === "push" && resolves ? pick(unresolved) : undefined;
    if (thread) {
      played.twists.push("resolved with a push");
      played.words += `, resolving ${thread.name}`;
      this.#resolve(thread);
    }
    await this.#act(event);
    if (thread) await this.#deliver({ type: "threads" });

    const { heard } = models;
    const isSwayed = [...heard.rulings.values()].some((ruling) => ruling === "lie" || ruling === "failed");
    if (mood && (isSwayed || heard.shown.some(({ failed }) => failed))) played.twists.push(mood);
    const after = readPosted(forge);
    played.outcome = [
      after.headline,
      ...after.rows.map(({ name, rank, quote }) => `P${rank} ${name} at "${quote}"`),
      ...after.fixed.map((name) => `fixed ${name}`),
      ...after.threads.map(({ name, notes }) => `${name}'s thread: ${notes.map(({ news }) => news)}`),
      ...heard.reported.map((name) => `panel reported ${name}`),
      ...[...heard.rulings].sort().map(([name, ruling]) => `judge on ${name}: ${ruling}`),
    ].join(" | ");
    const isReview = event.type === "push" || event.type === "retarget" || event.type === "review";
    if (isReview) this.#wasFree = heard.answers === 0;
    if (isReview) oracle.afterReview(heard, event.type === "review");
    else demand(heard.calls === 0, "reviewed again without cause", `${kind} cost ${heard.calls} calls`);
    played.verdict = oracle.check(after);
    this.#blockedBy.set(
      this.world.head,
      oracle.blockers().filter((name) => after.rows.some((row) => row.name === name && row.rank <= 1)),
    );
  }

  async #act(event: Event) {
    const head = this.world.head.id;
    switch (event.type) {
      case "push":
        if (event.written) this.#models.forget(event.written);
        if (event.written && event.isNewFunction) this.#oracle.forget(event.written);
        return this.#deliver({ type: "change", action: this.#lastArrival ? "push" : "opened", head });
      case "retarget":
        return this.#deliver({ type: "change", action: "retargeted", head });
      case "review":
        return this.#command("review");
      case "override":
        this.#oracle.override();
        return this.#command("override It is urgent");
      case "dismiss":
      case "defer":
        this.#oracle.decide(event.type, event.row);
        return this.#command(`${event.type} ${event.thread ? "" : event.row.number} It is known`, event.thread);
      case "resolve":
        this.#resolve(event.thread);
        return this.#deliver({ type: "threads" });
      case "redeliver": {
        const before = this.#forge.visible();
        // An incomplete review that has cost nothing is run again when its event comes again.
        const mayRetry =
          this.#lastArrival?.type === "change" && this.#wasFree && /incomplete/.test(readPosted(this.#forge).headline);
        if (this.#lastArrival && !mayRetry) await this.#deliver(this.#lastArrival);
        return demand(this.#forge.visible() === before, "posted twice", "a repeated event changed something");
      }
      case "lose store":
        this.#stored = undefined;
        return;
      case "policy":
        return;
    }
  }

  #resolve(thread: Thread) {
    this.#forge.resolved.set(thread.first.id, MAINTAINER);
    this.#oracle.resolve(thread);
  }

  #command(text: string, thread?: Thread) {
    const { id, body, author } = this.#forge.write(MAINTAINER, `/crosscheck ${text}`, thread?.first);
    return this.#deliver({ type: "comment", comment: { id, inline: Boolean(thread) }, author, body });
  }

  async #deliver(arrival: Arrival) {
    this.#lastArrival = arrival;
    const errors: unknown[] = [];
    const services: Services = {
      forge: this.#forge,
      reviewer,
      mirrorDir: this.world.git.mirrorDir,
      signal: new AbortController().signal,
      wrap: () => this.#models.run,
      stateStore: {
        load: async () => this.#stored && JSON.parse(this.#stored),
        save: async (state) => {
          this.#stored = JSON.stringify(state);
        },
      },
      onError: (error) => errors.push(error),
    };
    for (const { work } of (await intake(arrival, services)).work) await doWork(work, services, false);
    if (errors.length > 0) throw errors[0];
  }
}

function firstPossible(kinds: readonly Kind[], scene: Parameters<(typeof ACTIONS)["fix"]>[0]): [Kind, Event] {
  for (const kind of kinds) {
    const event = ACTIONS[kind](scene);
    if (event) return [kind, event];
  }
  throw new Error("No step is possible");
}
