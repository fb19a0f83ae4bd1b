import path from "node:path";
import * as z from "zod";
import type { OutsideClaim } from "../review/tasks/outside-claims.js";
import { groupBy } from "../util/collections.js";
import { unquoteNumber } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import { checkedList } from "../util/lists.js";

/** What some tools write in place of the code. */
const WITHHELD = /^(requires login|redacted)$/i;

/** Cut between words where it can be, so that a credential is not halved before it is masked. */
function cut(text: string): string {
  if (text.length <= LIMITS.findingChars) return text;
  const space = text.lastIndexOf(" ", LIMITS.findingChars);
  return text.slice(0, space > LIMITS.findingChars / 2 ? space : LIMITS.findingChars);
}

/** Every result can repeat a text of its rule's. */
export const bounded = z.string().transform(cut);
export const numeric = z.preprocess(unquoteNumber, z.number());

/** Tools write null, or the wrong type, for what they do not know. */
const maybe = <T>(schema: z.ZodType<T>): z.ZodCatch<z.ZodOptional<z.ZodType<T>>> => schema.optional().catch(undefined);
const [text, number] = [maybe(bounded), maybe(numeric)];
const wording = z.object({ text, markdown: text });
const artifact = z.object({ uri: text, uriBaseId: text, index: number });
const region = z.object({ startLine: number, snippet: maybe(wording) });
const location = z.object({
  physicalLocation: maybe(z.object({ artifactLocation: maybe(artifact), region: maybe(region) })),
});
const sarifResult = z.object({
  ruleId: text,
  ruleIndex: number,
  rule: maybe(z.object({ id: text })),
  kind: text,
  baselineState: text,
  suppressions: maybe(checkedList(z.object({ status: text }))),
  message: wording.extend({ id: text, arguments: maybe(checkedList(z.coerce.string())) }),
  locations: maybe(checkedList(location)),
  properties: maybe(z.object({ models: maybe(checkedList(z.string())) })),
});
const rule = z.object({
  id: text,
  shortDescription: maybe(wording),
  fullDescription: maybe(wording),
  messageStrings: maybe(z.record(z.string(), maybe(wording))),
});
const rules = maybe(checkedList(rule));
const sarifRun = z.object({
  tool: z.object({ driver: z.object({ name: bounded, rules }), extensions: maybe(checkedList(z.object({ rules }))) }),
  invocations: maybe(checkedList(z.object({ executionSuccessful: maybe(z.boolean()) }))),
  originalUriBaseIds: maybe(z.record(z.string(), maybe(artifact))),
  artifacts: maybe(checkedList(z.object({ location: maybe(artifact) }))),
  results: checkedList(sarifResult).nullish(),
});
export const sarif = z.object({ runs: checkedList(sarifRun) });

type SarifRun = z.output<typeof sarifRun>;
type SarifRule = z.output<typeof rule>;
type SarifResult = z.output<typeof sarifResult>;

/** The results that report a defect which is still there, and that nobody has suppressed. */
export function openResults({ results }: SarifRun): SarifResult[] {
  return (results ?? []).filter(({ kind, baselineState, suppressions }) => {
    const suppressed = suppressions?.some(({ status = "accepted" }) => status === "accepted");
    return kind !== "pass" && kind !== "notApplicable" && baselineState !== "absent" && !suppressed;
  });
}

/** `known` holds the repository's paths. */
export function claimsIn(run: SarifRun, known: ReadonlySet<string>): OutsideClaim[] {
  const { driver, extensions = [] } = run.tool;
  const rules = [driver, ...extensions].flatMap((each) => each.rules ?? []);
  const byId = groupBy(rules, ({ id }) => id ?? "");
  return openResults(run).map((result) => toClaim(result, run, byId, known));
}

function toClaim(
  result: SarifResult,
  run: SarifRun,
  rules: ReadonlyMap<string, SarifRule[]>,
  known: ReadonlySet<string>,
): OutsideClaim {
  const { driver } = run.tool;
  const id = result.ruleId ?? result.rule?.id ?? driver.rules?.[result.ruleIndex ?? -1]?.id;
  const rule = id ? rules.get(id)?.[0] : undefined;
  const { message } = result;
  const template = message.text ?? message.markdown ?? rule?.messageStrings?.[message.id ?? ""]?.text;
  const said = cut(fillIn(template ?? cut([id, ...(message.arguments ?? [])].join(" ")), message.arguments)).trim();
  // A message such as "Unexpected constant" means little without its rule.
  const about = (rule?.fullDescription ?? rule?.shortDescription)?.text?.trim() ?? "";
  return {
    source: [driver.name, id].filter(Boolean).join(" "),
    title: (said || about).split(/\r?\n/)[0] ?? "",
    body: said.includes(about) ? said : `${said}\n\nThe rule: ${about}`,
    models: result.properties?.models,
    place: placeOf(result, run, known),
  };
}

/** Undoes SARIF's placeholders, its links to related locations, and their escapes. */
function fillIn(template: string, values: readonly string[] = []): string {
  let filled = 0;
  const valueAt = (index: number): string | undefined => {
    // A template can repeat a long value many times.
    const value = filled > LIMITS.findingChars ? "" : values[index];
    filled += value?.length ?? 0;
    return value;
  };
  return template.replace(
    /\{(\d+)\}|\[([^[\]]*)\]\(\d+\)|([{}])\3|\\([\\[\]])/g,
    (all, index?: string, label?: string, brace?: string, escaped?: string) =>
      label ?? brace ?? escaped ?? valueAt(Number(index)) ?? all,
  );
}

function placeOf({ locations }: SarifResult, run: SarifRun, known: ReadonlySet<string>): OutsideClaim["place"] {
  const { artifactLocation: given, region } = locations?.[0]?.physicalLocation ?? {};
  const at = given?.uri ? given : run.artifacts?.[given?.index ?? -1]?.location;
  if (!at?.uri) return undefined;
  const base = /^(\/|\w+:)/.test(at.uri) ? "" : (run.originalUriBaseIds?.[at.uriBaseId ?? ""]?.uri ?? "");
  const written = toPath(base ? `${base}/${at.uri}` : at.uri);
  const snippet = region?.snippet?.text ?? "";
  return {
    path: inRepository(written, known) ?? toPath(at.uri),
    line: Math.max(1, region?.startLine ?? 1),
    quote: WITHHELD.test(snippet) ? "" : snippet,
  };
}

function toPath(uri: string): string {
  const decoded = uri.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
  return path.posix.normalize(decoded.replace(/^file:\/*/, "/").replaceAll("\\", "/"));
}

/** Tools write absolute paths from the machine that ran them, so the longest tail that the repository has is taken. */
function inRepository(written: string, known: ReadonlySet<string>): string | undefined {
  if (written.length > LIMITS.pathChars) return undefined;
  const starts = /^(\/|\w:|\.\.\/)/.test(written) ? [...written.matchAll(/\//g)] : [];
  const tails = [written, ...starts.map(({ index }) => written.slice(index + 1))];
  return tails.find((tail) => known.has(tail));
}
