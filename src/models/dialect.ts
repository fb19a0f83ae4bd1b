import type { ModelSettings } from "../config/settings.js";
import type { ModelError } from "./errors.js";
import type { Dialect } from "./protocol.js";

const ESSENTIAL = ["model", "messages", "input", "instructions", "tools"];
const NEEDS_RESPONSES = /v1\/responses|responses (api|endpoint)/i;
const NO_TOOLS =
  /enable-auto-tool-choice|--jinja|(not|n't) support(ed)?\W+(\w+\W+){0,2}(tools?|function.call\w*)\b|\b(tools?|function calling)\W+(\w+\W+){0,3}(not supported|unsupported)|support tool use|(unknown|unrecognized|unsupported) (\w+ ){0,3}\w+\W+tools\b/i;

export function initialDialect(model: ModelSettings): Dialect {
  return {
    api: model.api ?? "chat",
    tools: model.tools ?? true,
    outputField: model.provider.preset?.outputField ?? "max_tokens",
    refused: new Set(),
  };
}

/**
 * Learns from a refusal, and says whether a new request would differ. It goes by what the provider says,
 * not by a list of models, which would be out of date in a month.
 */
export function adapt(dialect: Dialect, error: ModelError, sent: Readonly<Record<string, unknown>>): boolean {
  if (!["bad_request", "not_found", "server"].includes(error.kind)) return false;
  if ("messages" in sent && NEEDS_RESPONSES.test(error.message)) {
    dialect.api = "responses";
    return true;
  }
  if ("tools" in sent && NO_TOOLS.test(error.message)) {
    dialect.tools = false;
    return true;
  }
  if (error.kind !== "bad_request") return false;
  if ("max_tokens" in sent && error.message.includes("max_completion_tokens"))
    dialect.outputField = "max_completion_tokens";

  // These two are also plain words, and count only where the provider quotes them or calls them unsupported.
  const named = (field: string): boolean =>
    ["include", "store"].includes(field)
      ? new RegExp(`["'\`]${field}\\b|: ${field}\\b|encrypted content`, "i").test(error.message)
      : error.message.split(/\W+/).includes(field);
  const refused = Object.keys(sent).filter((field) => !ESSENTIAL.includes(field) && named(field));
  // A complaint about `stream_options` often mentions `stream`, which is the greater loss.
  const field = refused.find((each) => each !== "stream" && each !== "store") ?? refused[0];
  if (field) dialect.refused.add(field);
  return field !== undefined;
}
