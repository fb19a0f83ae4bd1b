import { providerWarning } from "../config/providers.js";
import type { Settings } from "../config/settings.js";
import { oneLine } from "../render/literal.js";
import { money, tokenCount } from "../render/units.js";
import { chooseWorkload } from "../review/carry/coverage.js";
import { assumedPriceNotes } from "../review/conversation/prices.js";
import { everyModel } from "../review/plan.js";
import { allocate } from "../review/scope/allocation.js";
import { totalTokens } from "../review/usage.js";
import type { Opened } from "../reviewer/target.js";
import { groupBy, unique } from "../util/collections.js";
import { plural } from "../util/words.js";
import { type Format, toJson } from "./print.js";

/** What a review would do and cost. No model is called. */
export async function describeDryRun(opened: Opened, format: Format, { models }: Settings): Promise<string> {
  const { snapshot, plan, branch } = opened;
  const coverage = (await branch?.coverage(opened)) ?? {};
  const allocation = allocate(snapshot, plan, await chooseWorkload(snapshot, plan, coverage));
  const { units, estimate, files } = allocation;
  const skipped = [...plan.skipped, ...allocation.skipped];
  const notes = [
    ...plan.notes,
    ...allocation.notes,
    ...assumedPriceNotes(everyModel(plan)),
    ...unique(models.flatMap(providerWarning)),
  ];
  const conversations = [...groupBy(units, ({ model, lens }) => `${model.id} ${lens?.name}`).values()].map((alike) => ({
    model: alike[0]?.model.id,
    task: alike[0]?.lens ? "review" : "sweep",
    lens: alike[0]?.lens?.name,
    count: alike.length,
  }));
  const { base, head } = snapshot;
  if (format === "json")
    return toJson({ version: 1, dryRun: true, base, head, files, skipped, conversations, estimate, notes });

  const { budget } = plan;
  const rows = [
    `Dry run of ${base.slice(0, 7)}..${head.slice(0, 7)}. No model was called.`,
    "",
    `Would review ${plural(files.length, "file")}`,
    ...files.map((path) => `  ${oneLine(path)}`),
    ...(skipped.length > 0 ? ["", `Would skip ${plural(skipped.length, "file")}`] : []),
    ...skipped.map(({ path, reason }) => `  ${oneLine(path)}: ${reason}`),
    "",
    `${plural(units.length, "conversation")}, and then one more for each finding`,
    ...conversations.map(({ model, task, lens, count }) => `  ${model} ${lens ?? task}: ${count}`),
    "",
    `Estimate before the audit, with no caching: ${plural(estimate.calls, "call")}, ${tokenCount(totalTokens(estimate))} tokens, ${money(estimate.cost)}`,
    `Budget: ${tokenCount(budget.tokens)} tokens, ${money(budget.usd)}, ${plural(budget.ms / 60_000, "minute")}`,
    ...notes.map(oneLine),
  ];
  return `${rows.join("\n")}\n`;
}
