import type { ChangedFile } from "../../repo/diff.js";
import type { Snapshot } from "../../repo/snapshot.js";
import type { Lens, Model, Plan } from "../plan.js";
import { fitRules, MAX_GUIDANCE_CHARS } from "../rules.js";
import { type Group, groupPaths } from "../scope/groups.js";
import { BYTES_PER_TOKEN, estimateTokens } from "../usage.js";
import { describeFile, diffRows, numberedRange } from "./diff-view.js";
import { clipped, fenced, message, prompt, rolePrompt, showPath, toolSpecs } from "./prompts.js";

const MAX_DESCRIPTION_CHARS = 8000;
const MAX_LOCK_CHARS = 4000;
const MAX_FILE_LIST_CHARS = 6000;
/** The rest of a context is for tool results and the answer. */
const OPENING_SHARE = 0.6;
const MIN_ROOM_TOKENS = 600;

function share(model: Model, fraction: number, mostChars: number): number {
  return Math.min(mostChars, Math.floor(model.contextTokens * BYTES_PER_TOKEN * fraction));
}

export function guidanceLimit(model: Model): number {
  return share(model, 0.12, MAX_GUIDANCE_CHARS);
}

/** What a model is told before its task. Nothing in it depends on the lens or the time, so providers can cache it. */
export function briefing(snapshot: Snapshot, plan: Plan, model: Model, paths: readonly string[], diff: string): string {
  const covering = plan.guidance.filter(({ appliesTo }) => paths.some(appliesTo));
  const guidance = fitRules(covering, guidanceLimit(model))
    .filter(({ chars }) => chars > 0)
    .map(
      ({ rule, chars }) => `From ${showPath(rule.file)}, for ${showPath(rule.scope)}:\n\n${clipped(rule.text, chars)}`,
    )
    .join("\n\n");
  const description = `${plan.title}\n\n${plan.description}`.trim();
  return prompt("change", {
    guidance: guidance ? fenced(guidance) : message("no_guidance"),
    description: description
      ? fenced(clipped(description, share(model, 0.05, MAX_DESCRIPTION_CHARS)))
      : message("no_description"),
    files: fenced(listFiles(snapshot, share(model, 0.03, MAX_FILE_LIST_CHARS))),
    dependencies: describeDependencies(snapshot, plan, share(model, 0.02, MAX_LOCK_CHARS)),
    diff,
  });
}

/** A section of its own, or nothing. Each lock file gets an equal share, so that a long one hides no other. */
function describeDependencies({ packages }: Snapshot, { locks }: Plan, maxChars: number): string {
  const summaries = locks.map(({ path, moves, count }) => {
    const heading = message(!moves ? "lock_unread" : count > 0 ? "lock_moves" : "lock_same", {
      path: showPath(path),
      count,
    });
    const rows = clipped(moves?.join("\n") ?? "", Math.floor(maxChars / locks.length / 1.25));
    return `${heading}\n${moves?.length ? rows : ""}`.trim();
  });
  const parts = [
    locks.length > 0 && message("locks", { summary: fenced(clipped(summaries.join("\n\n"), maxChars)) }),
    packages && message("packages", { ecosystems: packages.ecosystems.join(", ") }),
  ].filter(Boolean);
  return parts.length > 0 ? `\n\n${[message("dependencies"), ...parts].join("\n\n")}` : "";
}

function showDiff(file: ChangedFile, rows: string): string {
  return `## ${describeFile(file)}\n\n${fenced(rows)}`;
}

/** As much of these files' diffs as fits, for a task that can read the rest with its tools. */
export async function showDiffs(snapshot: Snapshot, files: readonly ChangedFile[], maxChars: number): Promise<string> {
  const sections: string[] = [];
  let left = maxChars;
  for (const [index, file] of files.entries()) {
    if (left <= 0) return [...sections, message("more_files", { count: files.length - index })].join("\n\n");
    const diff = await snapshot.diff(file);
    const rows = diff ? clipped(diffRows(diff).join("\n"), left) : "";
    sections.push(showDiff(file, rows));
    left -= rows.length + file.path.length;
  }
  return sections.join("\n\n");
}

export function groupBriefing(
  snapshot: Snapshot,
  plan: Plan,
  model: Model,
  group: Group,
  incremental: boolean,
): string {
  const paths = groupPaths(group);
  const whole = paths.length === plan.files.length && !group.some((part) => part.partial);
  const caveat = incremental ? [message("since_review")] : whole ? [] : [message("part_of_change")];
  const diff = [...caveat, ...group.map(({ file, text }) => showDiff(file, text))].join("\n\n");
  return briefing(snapshot, plan, model, paths, diff);
}

export function showLens({ title, instructions, checksRules }: Lens): string {
  return `## ${title}\n\n${instructions}${checksRules ? `\n\n${prompt("rules")}` : ""}`;
}

/** One lens's task, or with no lens the sweep's. */
export function reviewInstruction(plan: Plan, lens?: Lens): string {
  if (lens) return prompt("review", { lens: showLens(lens) });
  const names = plan.lenses.map(({ name }) => `\`${name}\``).join(", ");
  return prompt("sweep", { lenses: plan.lenses.map(showLens).join("\n\n"), names });
}

/** The tokens that a model's first request takes besides the diff, at most. */
export function overheadTokens(snapshot: Snapshot, plan: Plan, model: Model, sweep: boolean): number {
  const everyPath = plan.files.map((file) => file.path);
  const fixed =
    JSON.stringify(toolSpecs(snapshot.packages !== undefined)) +
    rolePrompt("review", model, plan) +
    briefing(snapshot, plan, model, everyPath, "");
  const instructions = (sweep ? [undefined] : plan.lenses).map((lens) => reviewInstruction(plan, lens));
  return estimateTokens(fixed) + Math.max(0, ...instructions.map(estimateTokens));
}

/** How many tokens of diff fit into one of this model's conversations. */
export function roomFor(model: Model, overhead: number): number {
  return Math.max(MIN_ROOM_TOKENS, Math.floor(model.contextTokens * OPENING_SHARE) - overhead);
}

/** For a model without tools: each file whole, or as much as its share allows around the line of interest. */
export async function showSurroundings(
  snapshot: Snapshot,
  places: readonly { path: string; line: number }[],
  maxChars: number,
): Promise<string> {
  const sections: string[] = [];
  let left = maxChars;
  for (const [index, { path, line }] of places.entries()) {
    const content = await snapshot.read("head", path);
    if (content?.kind !== "text" || content.lines.length === 0) continue;
    const allowance = left / (places.length - index);
    const count = Math.floor(allowance / (content.bytes / content.lines.length + 8));
    const start = Math.max(1, Math.min(line - Math.floor(count / 2), content.lines.length - count + 1));
    const rows = numberedRange(content.lines, { start, end: start + count - 1 }).join("\n");
    if (rows) sections.push(`## ${showPath(path)}\n\n${fenced(clipped(rows, allowance))}`);
    left -= Math.min(rows.length, allowance);
  }
  return sections.join("\n\n");
}

function listFiles(snapshot: Snapshot, maxChars: number): string {
  const rows: string[] = [];
  let length = 0;
  for (const file of snapshot.files) {
    const row = describeFile(file);
    length += row.length + 1;
    if (length > maxChars)
      return [...rows, message("more_files", { count: snapshot.files.length - rows.length })].join("\n");
    rows.push(row);
  }
  return rows.join("\n");
}
