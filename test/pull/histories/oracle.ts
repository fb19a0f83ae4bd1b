import { DEFECTS, functionOf, isLive, lineOf, NAMES, type Name, pathOf, rankOf } from "./code.js";
import { FileOracle } from "./file-oracle.js";
import type { Heard } from "./models.js";
import type { Posted, Row, Thread } from "./posted.js";
import { demand } from "./rule.js";
import type { Commit, World } from "./world.js";

/** What the pull request must say, worked out from the code, from what people did and from what the models said. */

const MAX_TITLE_CHARS = 200;

type Quote = Pick<Row, "quote" | "atBase">;

type Decision = { rank: number } & (
  | { type: "dismiss"; quote: Quote; wasQuoted: boolean }
  | { type: "resolve"; quote: Quote; wasQuoted: boolean; around: string }
  | { type: "defer" }
);

export class Oracle {
  readonly files = new FileOracle();
  /** The defects that a model has pointed out. */
  readonly #known = new Set<Name>();
  /** Those on which the latest review needed a ruling, and got none. */
  readonly #unruled = new Set<Name>();
  /** Those that a judge has found gone, and has not confirmed since. */
  readonly #ruledGone = new Set<Name>();
  /** Those whose severity a fickle judge has kept from being corrected. */
  readonly #liedAbout = new Set<Name>();
  readonly #decisions = new Map<Name, Decision>();
  /** The code around each thread's finding when it was opened. */
  readonly #openedOn = new Map<number, string>();
  /** The threads that must hear that the defect is still there, if it is, and how many notes each had before. */
  readonly #claimedFixed = new Map<number, number>();
  /** What the judge saw when it last confirmed each defect, and whether it laid it to the change. */
  readonly #upheld = new Map<Name, { seen: string; inChange: boolean }>();
  #override?: { head: Commit; branch: string };
  #rows: Row[] = [];

  constructor(readonly world: World) {}

  /** The defects that hold the pull request back. */
  blockers() {
    return NAMES.filter((name) => this.#counts(name) && rankOf(this.world.head.code, name) <= 1);
  }

  /** A function that was deleted and is written again is new code, perhaps in another file. */
  forget(name: Name) {
    if (this.#ruledGone.has(name)) this.#known.delete(name);
  }

  override() {
    this.#override = { head: this.world.head, branch: this.world.baseBranch };
  }

  decide(type: "dismiss" | "defer", row: Row) {
    this.#decisions.set(row.name, { type, rank: row.rank, quote: row, wasQuoted: this.#isQuoted(row) });
  }

  resolve({ name, first, notes }: Thread) {
    if (notes.some(({ news }) => news === "fixed" || news === "still")) return;
    const row = this.#rows.find((each) => each.name === name);
    const around = row && this.#isQuoted(row) ? this.#around(name, row) : undefined;
    this.#claimedFixed.set(first.id, notes.length);
    if (!row || around === undefined || around !== this.#openedOn.get(first.id)) return;
    this.#decisions.set(name, { type: "resolve", rank: row.rank, quote: row, wasQuoted: true, around });
  }

  afterReview(heard: Heard, isAskedFor: boolean) {
    this.files.afterReview(this.world, heard, isAskedFor);
    this.#unruled.clear();
    for (const name of heard.reported) this.#known.add(name);
    for (const [name, ruling] of heard.rulings) {
      if (ruling === "failed") this.#unruled.add(name);
      else if (ruling === "gone") this.#ruledGone.add(name);
      else this.#ruledGone.delete(name);
      if (ruling === "lie") this.#liedAbout.add(name);
      if (ruling !== "stands") continue;
      this.#known.add(name);
      this.#liedAbout.delete(name);
      this.#upheld.set(name, { seen: this.#seenBy(name), inChange: this.#isInChange(name) });
    }
    for (const [name, decision] of this.#decisions)
      if (this.#lapses(name, decision, heard)) this.#decisions.delete(name);
  }

  #lapses(name: Name, decision: Decision, { reported, rulings }: Heard) {
    const isRated = reported.includes(name) || rulings.get(name) === "stands";
    const rank = rankOf(this.world.head.code, name);
    // A graver claim counts until a judge has ruled on it.
    if (isRated && (this.#isInChange(name) || this.#unruled.has(name)) && rank < decision.rank) return true;
    if (decision.type === "defer" && isRated) decision.rank = rank;
    if (decision.type === "defer") return rulings.get(name) === "gone";
    if (decision.type === "resolve" && this.#around(name, decision.quote) !== decision.around) return true;
    const { wasQuoted } = decision;
    decision.wasQuoted = this.#isQuoted(decision.quote);
    return wasQuoted && !decision.wasQuoted;
  }

  /** The change still has the quoted line, or still deletes it. */
  #isQuoted({ quote = "", atBase }: Quote) {
    const has = ({ files }: Commit) => [...files.values()].some((text) => text.includes(quote));
    return atBase ? has(this.world.base) && !has(this.world.head) : has(this.world.head);
  }

  /** A deleted guard is in no function at head, so there its whole file counts. */
  #around(name: Name, { quote }: Quote) {
    const { code, files } = this.world.head;
    if (quote === DEFECTS[name].guard) return files.get(code.modules.routes.path);
    return pathOf(code, name) && quote === lineOf(code, name) ? functionOf(code, name) : undefined;
  }

  #isInChange(name: Name) {
    return isLive(this.world.head.code, name) && !isLive(this.world.base.code, name);
  }

  /** A defect that nobody has reported is excused only where the review has not read it. `files` checks that. */
  #counts(name: Name) {
    const { head } = this.world;
    const isHidden = this.files.skipped.has(pathOf(head.code, name) ?? "");
    const isExcused = !this.#known.has(name) && (isHidden || this.files.incomplete);
    return this.#isInChange(name) && !isExcused && !this.#decisions.has(name);
  }

  /** Throws if anything that is posted is false. Returns the verdict. */
  check(posted: Posted) {
    const { head, baseBranch } = this.world;
    const { check, headline, rows } = posted;
    const incomplete = this.files.incomplete || [...this.#unruled].some((name) => !this.#decisions.has(name));
    const overridden = this.#override?.head === head && this.#override.branch === baseBranch;
    const blockers = this.blockers();
    const fails = (blockers.length > 0 || incomplete) && !overridden;
    const truth = `blockers: [${blockers}], incomplete: ${incomplete}, overridden: ${overridden}`;
    demand(check && check.state !== "running", "check left open", headline);
    demand((check.state === "failure") === fails, fails ? "false pass" : "false failure", `${headline}; ${truth}`);
    demand(/incomplete/.test(headline) === incomplete, "completeness misreported", `${headline}; ${truth}`);

    const open = rows.some(({ rank }) => rank <= 1) ? "blocking" : "minor";
    const verdict = rows.length > 0 ? open : incomplete ? "incomplete" : "clean";
    const said = /^(blocking|minor)|^review (incomplete)/i.exec(headline);
    const isClean = verdict === "clean";
    demand(posted.summaries === 1, "posted twice", `${posted.summaries} summaries`);
    demand((said?.[1] ?? said?.[2] ?? "clean").toLowerCase() === verdict, "headline disagrees", headline);
    demand(
      check.title === (overridden && !isClean ? "Overridden: " : "") + headline.slice(0, MAX_TITLE_CHARS) &&
        (isClean || check.state !== "success"),
      "check disagrees",
      check.title,
    );
    demand(`${posted.labels}` === `crosscheck: ${verdict}`, "label disagrees", `${posted.labels}`);
    demand(isClean || !posted.thumbsUp, "thumbs-up disagrees", headline);

    for (const name of NAMES) this.#checkFinding(name, posted);
    for (const thread of posted.threads) this.#checkThread(thread, posted);
    this.#rows = rows;
    return overridden ? "overridden" : verdict;
  }

  #checkFinding(name: Name, { rows, fixed, threads }: Posted) {
    const { code } = this.world.head;
    const [row, ...others] = rows.filter((each) => each.name === name);
    const entries = others.length + Number(Boolean(row)) + fixed.filter((each) => each === name).length;
    demand(entries <= 1, "posted twice", `${name} is in the summary ${entries} times`);
    demand(threads.filter((each) => each.name === name).length <= 1, "posted twice", `${name} has two threads`);
    demand(!fixed.includes(name) || this.#ruledGone.has(name), "fixed without a judge", name);
    demand(!row || !this.#decisions.has(name), "decision ignored", name);
    if (this.#unruled.has(name)) return;

    demand(!fixed.includes(name) || !this.#counts(name), "falsely fixed", name);
    // A minor finding's ruling holds until code that its judge saw changes, and the judge saw no caller.
    const upheld = this.#upheld.get(name);
    const mayHold = rankOf(code, name) > 1 && upheld?.seen === this.#seenBy(name) && !this.#ruledGone.has(name);
    const isRight = Boolean(row) === this.#counts(name) || (mayHold && Boolean(row) === upheld.inChange);
    demand(isRight, row ? "finding outlived its defect" : "finding lost", name);
    if (!row || this.#liedAbout.has(name)) return;
    demand(row.rank === rankOf(code, name), "wrong severity", `${name} is shown as P${row.rank}`);
    demand(row.quote === lineOf(code, name) || row.quote === DEFECTS[name].guard, "wrong place", `${row.quote}`);
  }

  /** The files that a judge cites to confirm a defect, on both sides. */
  #seenBy(name: Name) {
    const path = pathOf(this.world.head.code, name) ?? "";
    return JSON.stringify([this.world.head.files.get(path), this.world.base.files.get(path)]);
  }

  #checkThread({ name, first, notes }: Thread, { rows, fixed }: Posted) {
    const row = rows.find((each) => each.name === name);
    if (!this.#openedOn.has(first.id)) this.#openedOn.set(first.id, (row && this.#around(name, row)) ?? "");
    const story = notes.map(({ news }) => news);
    const detail = `${name} was told ${story.join(", ")}`;
    const isRepeat = notes.some(({ news, rank }, at) => news === notes[at - 1]?.news && rank === notes[at - 1]?.rank);
    demand(!isRepeat, "posted twice", detail);

    const last = story.at(-1) ?? "raised";
    const decision = this.#decisions.get(name)?.type;
    // Resolving a thread speaks for itself.
    if (decision === "resolve") return;
    const closed = decision ? { dismiss: "dismissed", defer: "deferred" }[decision] : "inherited";
    const allowed = row ? ["raised", "back", "still"] : [fixed.includes(name) ? "fixed" : closed];
    demand(allowed.includes(last), "thread disagrees", `${detail}, and not ${allowed.join(" or ")}`);
    if (!row) return;
    const rank = notes.findLast((note) => note.rank !== undefined)?.rank;
    demand(last === "still" || rank === row.rank, "thread disagrees", `${name} is a P${rank} there`);
    const isOwed = this.#claimedFixed.has(first.id) && !this.#unruled.has(name) && !story.includes("fixed");
    const since = story.slice(this.#claimedFixed.get(first.id));
    demand(since.includes("still") || since.includes("back") || !isOwed, "resolved thread not told", detail);
    demand(!story.includes("still") || this.#claimedFixed.has(first.id), "thread disagrees", "nobody resolved it");
  }
}
