import { parse } from "yaml";
import * as z from "zod";
import type { Recipe, TestResult } from "../../sandbox/sandbox.js";
import { readAsset } from "../../util/assets.js";
import { parseJson } from "../../util/json.js";
import { describeSubject, excerpt, type RulingSubject, rulingQuestion } from "../audit/question.js";
import { normalisePath } from "../citations/paths.js";
import type { Context, Question } from "../context.js";
import { type RulingAnswer, readAnswer, readRulingAnswer } from "../conversation/answers.js";
import type { Toolbox } from "../conversation/conversation.js";
import { clipped, fenced, message, prompt, showPath, systemPrompt } from "../conversation/prompts.js";
import type { Model } from "../plan.js";
import type { Checked } from "./check.js";
import { asDiff } from "./edits.js";
import type { RunTest } from "./runner.js";

/** What the writer of a test is asked, and then its judge. */

/** More than usual, since it both reads code and runs tests. */
const TOOL_TURNS = 20;
const MAX_RUNS = 8;
const MAX_TEST_CHARS = 12_000;
const MAX_EDITS = 10;
const MAX_EDIT_CHARS = 2000;
const MAX_CLAIM_CHARS = 6000;
const MAX_RESULT_CHARS = 6000;

const path = z.string().max(400).transform(normalisePath);
const testFile = z.object({ path, content: z.string().min(1).max(MAX_TEST_CHARS) });
const edits = z
  .array(z.object({ path, quote: z.string().min(1).max(MAX_EDIT_CHARS), replacement: z.string().max(MAX_EDIT_CHARS) }))
  .max(MAX_EDITS)
  .nullish();
const proofAnswer = z.object({ reasoning: z.string().trim(), test: testFile.nullish(), edits });
const runArguments = testFile.extend({ edits });

type ProofAnswer = z.output<typeof proofAnswer>;

export async function proofQuestion(
  context: Context,
  writer: Model,
  subject: RulingSubject,
  recipe: Recipe,
  run: RunTest,
): Promise<Question<ProofAnswer>> {
  return {
    ...(await rulingQuestion(context, writer, subject)),
    task: "proof",
    proving: true,
    system: systemPrompt("proof"),
    instruction: prompt("proof", {
      ...(await showClaim(context, subject)),
      command: fenced([recipe.dir && `cd ${recipe.dir}`, recipe.build, recipe.test].filter(Boolean).join("\n")),
      runs: MAX_RUNS,
      chars: MAX_TEST_CHARS,
    }),
    toolTurns: TOOL_TURNS,
    addTools: (reading) => withRunTest(reading, run),
    read: async (reply) => readAnswer(reply, "reasoning", proofAnswer),
  };
}

/** The judge is not shown the writer's reasoning: the test must speak for itself. */
export async function acceptanceQuestion(
  context: Context,
  judge: Model,
  subject: RulingSubject,
  { test, command, failure, output, edits, uninstalled }: Checked,
): Promise<Question<RulingAnswer>> {
  const changes = edits?.map((edit) => `${showPath(edit.path)}\n${asDiff(edit)}`).join("\n\n");
  return {
    ...(await rulingQuestion(context, judge, subject)),
    proving: true,
    system: systemPrompt("proof-ruling"),
    instruction: prompt("proof-ruling", {
      ...(await showClaim(context, subject)),
      test: fenced(`${showPath(test?.path ?? "")}\n\n${test?.content}`),
      output: fenced(`$ ${command}\n\n${failure}\n\n${output}`),
      passes: changes ? message("passes_with", { edits: fenced(changes) }) : message("passes_at_base"),
      more: uninstalled ? `${message("uninstalled")}\n\n` : "",
    }),
    read: async (reply) => readRulingAnswer(reply),
  };
}

async function showClaim({ snapshot }: Context, subject: RulingSubject): Promise<{ finding: string; code: string }> {
  const { citation } = subject;
  return {
    finding: fenced(describeSubject(subject, MAX_CLAIM_CHARS)),
    code: citation ? fenced(clipped(await excerpt(snapshot, citation), MAX_CLAIM_CHARS)) : message("no_place"),
  };
}

/** Unlike the reading tools, it is never cached: the same test twice is how a model sees that it is flaky. */
function withRunTest(reading: Toolbox, run: RunTest): Toolbox {
  let runs = 0;
  return {
    specs: [...reading.specs, parse(readAsset("prompts/run-test.yml"))],
    async call(name, json, maxChars) {
      if (name !== "run_test") return reading.call(name, json, maxChars);
      const parsed = runArguments.safeParse(parseJson(json));
      if (!parsed.success) return { text: clipped(`Error: ${z.prettifyError(parsed.error)}`, maxChars) };
      if (++runs > MAX_RUNS) return { text: message("no_more_runs") };
      const { edits, ...test } = parsed.data;
      return { text: showResult(await run({ test, edits: edits ?? [] }), Math.min(maxChars, MAX_RESULT_CHARS)) };
    },
  };
}

function showResult(result: TestResult, maxChars: number): string {
  const outcome = result.status === "inconclusive" ? `inconclusive (${result.reason})` : result.status;
  const opening = [`Outcome: ${outcome}`, "message" in result && clipped(result.message, maxChars / 3)]
    .filter(Boolean)
    .join("\n");
  const room = Math.floor(maxChars - opening.length - 40);
  return result.output ? `${opening}\n\nThe end of the output:\n${fenced(result.output.slice(-room))}` : opening;
}
