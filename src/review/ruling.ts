import type { Snapshot } from "../repo/snapshot.js";
import { type RulingAnswer, readRulingAnswer, uncited } from "./answers.js";
import { briefing, showLens, showSurroundings } from "./briefing.js";
import { locate } from "./citations.js";
import type { Candidate } from "./consensus.js";
import type { Context, Question } from "./context.js";
import type { Reading } from "./conversation.js";
import { describeFile, diffRows, numberedRange } from "./diff-view.js";
import type { Model } from "./plan.js";
import { clipped, fenced, message, prompt, showPath, systemPrompt } from "./prompts.js";
import type { Citation } from "./report.js";

const EXCERPT_LINES = 25;
const MAX_EVIDENCE = 6;
const MAX_DIFF_CHARS = 24_000;

/** A judge's answer, with only the evidence that exists. */
export type CheckedRuling = Omit<RulingAnswer, "evidence"> & { evidence: Citation[] };

/** Asks for a ruling on one finding. Nothing in it tells who raised the finding, or how many did. */
export async function rulingQuestion(
  { snapshot, plan }: Context,
  judge: Model,
  candidate: Candidate,
): Promise<Question<CheckedRuling>> {
  const { path, side, line, endLine, quote, severity, title, body, suggestion } = candidate;
  const maxChars = Math.min(MAX_DIFF_CHARS, Math.floor(judge.contextTokens / 2));
  const lens = plan.lenses.find(({ name }) => name === candidate.lens);
  const content = await snapshot.read(side, path);
  const around = { start: line - EXCERPT_LINES, end: endLine + EXCERPT_LINES };
  const excerpt = content?.kind === "text" ? numberedRange(content.lines, around) : [];
  return {
    task: "ruling",
    model: judge.id,
    system: systemPrompt("ruling"),
    prefix: briefing(snapshot, plan, judge, [path], await showDiff(snapshot, path, maxChars)),
    instruction: prompt("ruling", {
      lens: lens ? showLens(lens) : message("no_lens"),
      finding: fenced(
        [
          `Title: ${title}`,
          `Severity: ${severity}`,
          `Place: ${showPath(path)}, lines ${line} to ${endLine} at ${side}`,
          `Quote:\n${clipped(quote, maxChars / 4)}`,
          `Body:\n${clipped(body, maxChars / 4)}`,
          ...(suggestion ? [`Suggestion, in place of those whole lines:\n${suggestion}`] : []),
        ].join("\n\n"),
      ),
      code: fenced(clipped(excerpt.join("\n"), maxChars)),
    }),
    surroundings: (room) => {
      const others = plan.files.filter((file) => file.path !== path).slice(0, 5);
      return showSurroundings(
        snapshot,
        [...others.map((file) => ({ path: file.path, line: 1 })), { path, line }],
        room,
      );
    },
    read: (reply) => checkRuling(snapshot, reply),
  };
}

async function showDiff(snapshot: Snapshot, path: string, maxChars: number): Promise<string> {
  const file = snapshot.changed(path);
  const diff = file && (await snapshot.diff(file));
  if (!diff) return message("no_diff");
  return `${message("one_diff")}\n\n## ${describeFile(diff.file)}\n\n${fenced(clipped(diffRows(diff).join("\n"), maxChars))}`;
}

async function checkRuling(snapshot: Snapshot, reply: string): Promise<Reading<CheckedRuling>> {
  const reading = readRulingAnswer(reply);
  if (reading.objection) return { objection: reading.objection };
  const offered = reading.answer.evidence.flatMap((cited) => cited ?? []).slice(0, MAX_EVIDENCE);
  const located = await Promise.all(offered.map((cited) => locate(snapshot, cited, "evidence")));
  const answer = { ...reading.answer, evidence: located.flatMap((each) => each?.citation ?? []) };
  return answer.evidence.length > 0 || answer.ruling === "unresolved" ? { answer } : uncited(answer, offered);
}
