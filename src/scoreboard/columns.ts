import { duration, tokenCount } from "../render/units.js";
import { grouped, plural } from "../util/words.js";
import type { Filter } from "./filter.js";
import type { ModelScore, Scoreboard } from "./scoreboard.js";
import type { Spending } from "./spending.js";
import type { FindingScore, Score, Share } from "./tally.js";

/** The scoreboard's words, which the terminal and the dashboard share. */

const NONE = "–";
/** Below this many, a share near one half can be out by 18 points, at 95% confidence. */
const SMALL_SAMPLE = 30;

export interface Cell {
  figure: string;
  /** How many things the figure was taken from. */
  sample?: number;
}

export interface Column<Of = Score> {
  title: string;
  cell(score: Of): Cell;
}

/** Rounding never makes "some" read as none or all. */
export function percent({ share }: Share): string {
  if (share === null) return NONE;
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function dollars(usd: number): string {
  if (usd > 0 && usd < 0.0005) return "<$0.001";
  return `$${usd.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: usd < 0.1 ? 3 : 2 })}`;
}

type Cost = Pick<Spending, "usd" | "unpricedTokens">;

/** An unknown price hides no amount that is known, and is never shown as free. */
export function knownCost({ usd, unpricedTokens }: Cost): string {
  if (unpricedTokens <= 0) return dollars(usd);
  return usd > 0 ? `${dollars(usd)}+` : "unpriced";
}

export function unpriced({ unpricedTokens }: Cost): string {
  return unpricedTokens > 0 ? `${tokenCount(unpricedTokens)} unpriced tokens` : "";
}

export function costInFull(cost: Cost): string {
  return cost.unpricedTokens > 0 ? `${dollars(cost.usd)} and ${unpriced(cost)}` : dollars(cost.usd);
}

export function costPerConfirmed({ usage, costPerConfirmed, confirmed }: Score): Cell {
  if (usage.cost === null) return { figure: "unknown" };
  return costPerConfirmed === null ? { figure: NONE } : { figure: dollars(costPerConfirmed), sample: confirmed.count };
}

const shareColumn = <Of = Score>(title: string, pick: (score: Of) => Share): Column<Of> => ({
  title,
  cell: (score) => ({ figure: percent(pick(score)), sample: pick(score).of || undefined }),
});

const timeColumn = (title: string, key: "medianMs" | "p95Ms"): Column => ({
  title,
  cell: ({ latency: { [key]: ms, of } }) => (ms === null ? { figure: NONE } : { figure: duration(ms), sample: of }),
});

/** People ask how many, and the sample size beside it gives the share. */
const countColumn = (title: string, pick: (score: FindingScore) => Share): Column<FindingScore> => ({
  title,
  cell: (score) => ({ figure: grouped(pick(score).count), sample: pick(score).of || undefined }),
});

export const FINDING_COLUMNS: readonly Column<FindingScore>[] = [
  { title: "Findings", cell: ({ findings }) => ({ figure: grouped(findings) }) },
  shareColumn("Confirmed", (score: FindingScore) => score.confirmed),
  shareColumn("Refuted", (score: FindingScore) => score.refuted),
  shareColumn("Rejected", (score: FindingScore) => score.rejected),
  countColumn("Unique", (score) => score.unique),
  countColumn("Proven", (score) => score.proven),
  countColumn("Fixed", (score) => score.fixed),
  countColumn("Dismissed", (score) => score.dismissed),
];

export const COLUMNS: readonly Column[] = [
  ...FINDING_COLUMNS,
  shareColumn("Failed", (score) => score.failures),
  timeColumn("Median time", "medianMs"),
  timeColumn("p95 time", "p95Ms"),
  { title: "Cost", cell: ({ spending }) => ({ figure: knownCost(spending) }) },
  { title: "Per confirmed", cell: costPerConfirmed },
];

export function rowName({ model, role }: Pick<ModelScore, "model" | "role">): string {
  return role === "sweep" ? `${model} (sweep)` : model;
}

export function monthName(month: string): string {
  return new Date(`${month}-01T00:00:00Z`).toLocaleString("en", { month: "long", year: "numeric", timeZone: "UTC" });
}

export function scopeOf({ days, month, repo }: { [Key in keyof Filter]?: Filter[Key] | null }): string {
  const period = days ? `last ${plural(days, "day")}` : "all stored runs";
  const named = repo && !repo.includes("/") ? `repositories with “${repo}” in their names` : repo;
  return `${named ?? "all repositories"}, ${month ? monthName(month) : period}`;
}

export function uncountedNote(count: number): string {
  return `The server has yet to count ${plural(count, "run")} from before the upgrade. Their cost is in the total for all repositories.`;
}

export function totalsOf({ runs, pulls, findings, confirmed, spending }: Scoreboard): string {
  const found = `${plural(findings, "finding")}, ${grouped(confirmed)} confirmed`;
  return `${plural(runs, "run")} on ${plural(pulls, "pull request")} · ${found} · ${costInFull(spending)}`;
}

/** What a reader must know before acting on the figures. */
export function notesOf({ models, unreadable, uncounted }: Scoreboard): string[] {
  const caveats = models.flatMap((score) => {
    const { findings, selfChecked, fallbacks, usage, spending } = score;
    const own = [
      findings < SMALL_SAMPLE && `too few findings to judge by (${findings})`,
      selfChecked.count > 0 && `${grouped(selfChecked.count)} of its confirmed findings had no independent judge`,
      fallbacks.count > 0 && `its fallback answered ${plural(fallbacks.count, "review")}`,
      unpriced(spending),
      usage.estimated && "some of its tokens are estimated",
    ].filter(Boolean);
    return own.length > 0 ? `${rowName(score)}: ${own.join("; ")}.` : [];
  });
  return [
    "n is the sample size. Unique: confirmed findings that nobody else raised. Proven, fixed and dismissed: of the findings that were upheld. A row's cost is that of its finished reviews; the total also has rulings, proofs, commands and cancelled runs.",
    ...caveats,
    ...(unreadable > 0 ? [`Left out: ${plural(unreadable, "run")} that could not be read.`] : []),
    ...(uncounted > 0 ? [uncountedNote(uncounted)] : []),
  ];
}
