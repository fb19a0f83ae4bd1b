import type { FailureKind } from "../review/failures.js";

/** What can be done about a refusal, before it counts as a failure. */
export type Remedy = "ask_again" | "wait" | "one_at_a_time" | "use_responses" | "no_system_role" | "no_tools";

/** The sizes that a refusal names, in tokens. */
interface Sizes {
  /** The longest reply that can be asked for. */
  output?: number;
  /** The most that one request may hold. */
  context?: number;
  /** The refused prompt, by the server's count. */
  prompt?: number;
}

export interface Refusal {
  kind: FailureKind;
  remedy?: Remedy;
  sizes: Sizes;
  /** The provider's cheaper models may still be paid for. */
  oneModel?: boolean;
}

type Row = Partial<Omit<Refusal, "sizes">> & { says: RegExp[] };

/**
 * How providers word their refusals, matched against `HTTP <status>: <body>`. The first row with a kind gives the
 * kind, the first with a remedy gives the remedy, and named groups give the sizes. This goes by what is said, and not
 * by a list of models, which would be out of date in a month. test/models/refusals.test.ts has the real texts.
 */
const WORDINGS: readonly Row[] = [
  // First, because these quote the model, whose words must decide nothing.
  {
    kind: "malformed",
    remedy: "ask_again",
    says: [/tool_use_failed|failed_generation|malformed_function_call|(error parsing|failed to parse) tool call/i],
  },
  { kind: "billing", oneModel: true, says: [/can only afford (?<output>\d+)|prompt tokens limit exceeded/i] },
  {
    kind: "billing",
    says: [
      /^HTTP 402|insufficient[_ ](quota|balance|credits)|credit_balance_exhausted|billing_(hard_limit|not_active)/i,
      /(spend_limit|usage_limit|budget)_exceeded|key limit exceeded|budget has been exceeded/i,
      /credit balance is too low|credits are depleted|reached your (\w+ ){1,3}usage limit|\bspending (cap|limit)/i,
    ],
  },
  // Gemini answers a bad key with 400.
  { kind: "auth", says: [/^HTTP 401|API_KEY_INVALID|API key not valid|pass a valid API key|invalid_api_key/i] },
  // One request is over the limit for a whole minute, so no wait would help.
  { kind: "overflow", says: [/request too large for(.*?\blimit (?<context>\d+))?/i] },
  {
    kind: "rate_limit",
    remedy: "wait",
    says: [/^HTTP 429|^(?!HTTP).*(rate_limit|slow_down|too_many_requests|concurrent request)/],
  },
  // llama.cpp's slots share one context by default, and it fails every open request when together they outgrow it.
  { kind: "server", remedy: "one_at_a_time", says: [/context size has been exceeded/i] },
  {
    kind: "overflow",
    says: [
      /exceed context limit: (?<prompt>\d+) \+ \d+ > (?<context>\d+)/,
      /(maximum (context|model|prompt) length (is|of)|context length of only|configured limit of) (?<context>\d+)/i,
      /(context size \(|tokens > )(?<context>\d+) (tokens\)|maximum)/,
      /^HTTP 413|context_length_exceeded|exceed_context_size|(prompt|input) (is )?too long/i,
      /maximum (context|model) length|(greater|longer) than the (model's )?context length|input token count.*exceeds/i,
      /exceeds the (available )?context|context window exceed|reduce the length of the messages|model token limit/i,
    ],
  },
  { says: [/(?<![\d,])(?<prompt>\d+) (input tokens|in the messages|of text input)/] },
  {
    says: [
      /(?<output>\d{1,9}), which is the maximum allowed number of output tokens/,
      /supports at most (?<output>\d+) (completion|output) tokens/,
      /max_\w*tokens\W+(is|should be|(must|should) be less than or equal to)[ `]+(\[1, ?)?(?<output>\d+)/,
    ],
  },
  { kind: "filtered", says: [/content_filter|content management policy|ResponsibleAIPolicy/i] },
  {
    remedy: "use_responses",
    says: [/v1\/responses|responses (api|endpoint)|not a chat model|chatCompletion operation does not/i],
  },
  {
    remedy: "no_system_role",
    says: [
      /\b(system|developer)\W+(role|message|prompt|instruction)s?\W+(\w+\W+){0,2}(not (supp|enabl|allow)|unsupp)/i,
      /((not|n't) support|(unsupported|invalid|unknown) role)\W+(the\W+)?(role\W+)?(system|developer)\b/i,
      /only user and assistant roles|roles must alternate/i,
    ],
  },
  {
    remedy: "no_tools",
    says: [
      /enable-auto-tool-choice|--jinja|support tool use|(unknown|unrecognized|unsupported) (\w+ ){0,3}\w+\W+tools\b/i,
      /(not|n't) support(ed)?\W+(\w+\W+){0,2}(tools?|function.call\w*)\b/i,
      /\b(tools?|function calling)\W+(\w+\W+){0,3}(not supported|unsupported)/i,
    ],
  },
  { kind: "forbidden", says: [/^HTTP 403/] },
  { kind: "connection", says: [/^HTTP 407/] },
  {
    kind: "not_found",
    says: [/^HTTP (3..|404|410)|model_not_found|not a valid model|model not exist|unexpected endpoint/i],
  },
  { kind: "server", remedy: "wait", says: [/^HTTP (50[234]|529)|^(?!HTTP 4).*overloaded/i] },
  { kind: "server", says: [/^HTTP (5..|408|409)/] },
  { kind: "bad_request", says: [/^HTTP|invalid_request/] },
];

export function readRefusal(text: string): Refusal {
  const rows = WORDINGS.filter(({ says }) => says.some((pattern) => pattern.test(text)));
  const groups = rows.flatMap(({ says }) =>
    says.flatMap((pattern) => Object.entries(pattern.exec(text)?.groups ?? {})),
  );
  const { kind = "server", oneModel } = rows.find(({ kind }) => kind) ?? {};
  return {
    kind,
    oneModel,
    // A row that was overruled on the kind has no say in the remedy.
    remedy: rows.find((row) => row.remedy && (row.kind ?? kind) === kind)?.remedy,
    sizes: Object.fromEntries(groups.reverse().flatMap(([name, size]) => (size ? [[name, Number(size)]] : []))),
  };
}

/** How providers speak of a field without using its name. */
const ALIASES: Readonly<Record<string, RegExp>> = { include: /encrypted content/i, output_config: /\beffort\b/ };

/** A field that is also a plain word counts only where the provider quotes it or speaks of it as a parameter. */
export function namesField(text: string, field: string): boolean {
  if (Object.hasOwn(ALIASES, field) && ALIASES[field]?.test(text)) return true;
  if (!/^[a-z]+$/.test(field)) return text.split(/\W+/).includes(field);
  const quoted = `(['\`]|\\\\")${field}\\b|"${field}"(?!:)`;
  const introduced = `(supplied|parameter|argument|field|support)s?:? ${field}\\b`;
  const judged = `\\b${field}((\\.\\w+)*:|(ing)? (is|are) (not supported|unsupported|deprecated)| (must|may only)\\b)`;
  return new RegExp([quoted, introduced, judged].join("|"), "i").test(text);
}
