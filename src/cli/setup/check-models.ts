import * as z from "zod";
import type { ModelSettings } from "../../config/settings.js";
import { describeModel } from "../../models/catalogue.js";
import { ModelPool } from "../../models/pool.js";
import { duration } from "../../render/units.js";
import { readAnswer } from "../../review/conversation/answers.js";
import type { Conversation, RunConversation } from "../../review/conversation/conversation.js";
import { ASSUMED_PRICE } from "../../review/conversation/prices.js";
import { message, toolSpecs } from "../../review/conversation/prompts.js";
import { FAILURES, type Failure } from "../../review/failures.js";
import { fixFor } from "./advice.js";
import type { Check } from "./check.js";

const WORD = "marmalade";
/** A review's limits would keep the user waiting for up to two hours. */
const TIMEOUT_MS = { hosted: 2 * 60_000, local: 10 * 60_000 };

/** Starts one real conversation with each model, through the client that reviews use. */
export function checkModels(
  models: readonly ModelSettings[],
  hasOwnTimeout: boolean,
  signal: AbortSignal,
): Promise<Check>[] {
  const withShortTimeouts = models.map((model) =>
    hasOwnTimeout ? model : { ...model, timeoutMs: model.provider.local ? TIMEOUT_MS.local : TIMEOUT_MS.hosted },
  );
  const pool = new ModelPool(withShortTimeouts);
  // A runner each, so that every model is really asked, whatever became of the others.
  return models.map((model) => probe(model, pool.runner(), signal).then((check) => withPrice(check, model)));
}

async function withPrice(check: Check, model: ModelSettings): Promise<Check> {
  if (check.status === "fail" || !(await describeModel(model)).priceAssumed) return check;
  const fix = `${check.fix ?? ""} Set its \`price\` in \`model_settings\`.`.trim();
  return { ...check, status: "warn", text: `${check.text}. It ${ASSUMED_PRICE}`, fix };
}

async function probe(model: ModelSettings, run: RunConversation, signal: AbortSignal): Promise<Check> {
  const used = { tools: false, surroundings: false };
  const conversation: Conversation<{ word: string }> = {
    key: `probe:${model.id}`,
    task: "probe",
    impatient: true,
    model: model.id,
    system: message("probe_system"),
    // Neither may be empty: Claude refuses an empty block of text.
    prefix: message("probe_system"),
    instruction: message("probe"),
    tools: {
      // All of them, since a provider may refuse the schema of any one.
      specs: toolSpecs(),
      async call() {
        used.tools = true;
        return { text: WORD };
      },
    },
    async surroundings() {
      used.surroundings = true;
      return `probe.txt:\n${WORD}`;
    },
    read: async (reply) => readAnswer(reply, "word", z.object({ word: z.string() })),
  };
  const outcome = await run(conversation, signal);
  if (outcome.status === "failed" && outcome.failure.kind !== "malformed") return failed(model, outcome.failure);

  const subject = model.id;
  const warn = (text: string, fix: string): Check => ({ status: "warn", subject, text, fix });
  const unreadable = 'gave no valid JSON, so its reviews may fail as "unreadable reply"';
  if (!used.tools && !used.surroundings) {
    return warn(
      `answered without calling a tool, so it would review the diff without the code around it${outcome.answer ? "" : `. It also ${unreadable}`}`,
      "Use another model, or set `tools: false` in its `model_settings` to have that code supplied up front.",
    );
  }
  if (!outcome.answer) return warn(unreadable, "Use another model.");
  if (!outcome.answer.word.toLowerCase().includes(WORD)) {
    return warn(
      "did not repeat the word that it was shown, so it may not see the code that it asks for",
      "Check the server's chat template, or use another model.",
    );
  }
  if (used.surroundings && model.tools !== false) {
    return warn(
      "cannot call tools here, so it gets the surrounding code up front and cannot look further",
      "Turn on tool calls at the server (vLLM: --enable-auto-tool-choice, llama.cpp: --jinja), or accept this with `tools: false` in its `model_settings`.",
    );
  }
  const how = used.surroundings ? "answered without tools, as its settings ask," : "called a tool and answered";
  return { status: "ok", subject, text: `${how} in ${duration(outcome.durationMs)}` };
}

function failed({ id, provider }: ModelSettings, { kind, detail }: Failure): Check {
  const spelling = kind === "not_found" ? "Check the model's name: `crosscheck init` lists them. " : "";
  return { status: "fail", subject: id, text: FAILURES[kind].label, detail, fix: spelling + fixFor(kind, provider) };
}
