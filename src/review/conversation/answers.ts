import * as z from "zod";
import { LIMITS } from "../../util/limits.js";
import { checkedList } from "../../util/lists.js";
import type { Cited } from "../citations/citations.js";
import { RULINGS, SEVERITIES } from "../report.js";
import type { Reading } from "./conversation.js";
import { extractJson } from "./extract-json.js";
import { clipped, message, showPath } from "./prompts.js";

const MAX_EVIDENCE = 6;

/** A key that is optional is also forgiven for being null or of the wrong type. */
const optional = <T>(schema: z.ZodType<T>): z.ZodCatch<z.ZodOptional<z.ZodType<T>>> =>
  schema.optional().catch(undefined);
const prose = z.string().trim().min(1);
/** What is kept on record, and compared and shown again after every push. */
const wording = prose.transform((text) => clipped(text, LIMITS.findingChars));
const severity = z.string().trim().toUpperCase().pipe(z.enum(SEVERITIES));

const cited = z.object({
  path: z.string().max(LIMITS.pathChars),
  // The quote decides the place; the line only chooses between equal quotes.
  line: z.preprocess((value) => Number.parseInt(String(value), 10), z.number().int().min(1)).catch(1),
  quote: z.string().max(LIMITS.findingChars),
  side: optional(z.enum(["head", "base"])),
});

const citedInPackage = cited.extend({ package: optional(prose.max(400)) });

const evidence = z
  .array(z.unknown())
  .catch([])
  .transform((list) =>
    list
      .slice(0, LIMITS.replyFindings)
      .flatMap((each) => citedInPackage.safeParse(each).data ?? [])
      .slice(0, MAX_EVIDENCE),
  );

const finding = cited.extend({
  severity,
  title: wording,
  body: wording,
  suggestion: optional(z.string()),
  lens: optional(prose),
  outside: optional(z.boolean()),
  // Models also write it as they write evidence.
  rule: optional(z.union([prose, z.object({ quote: prose }).transform(({ quote }) => quote)])),
});

/** What can be recorded of a finding that is not valid. */
const invalidFinding = finding.extend({
  path: cited.shape.path.catch(""),
  quote: cited.shape.quote.catch(""),
  severity: severity.catch("P3"),
  title: wording.catch("Untitled"),
  body: wording.catch(""),
});

/** Each finding is read by itself, so that a bad one does not cost the others. */
function readFinding(data: unknown): z.output<typeof finding> & { problem?: string } {
  const result = finding.safeParse(data);
  if (result.success) return result.data;
  const problem = result.error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; ");
  return { ...(invalidFinding.safeParse(data).data ?? invalidFinding.parse({ line: 1, title: data })), problem };
}

const reviewAnswer = z
  .object({ summary: z.string().trim().catch(""), overview: optional(prose), findings: z.array(z.unknown()) })
  .transform(({ summary, overview, findings }) => ({
    summary,
    overview,
    findings: findings.slice(0, LIMITS.replyFindings).map(readFinding),
    tooMany: findings.length > LIMITS.replyFindings,
  }));

const rulingAnswer = z.object({
  ruling: z.string().trim().toLowerCase().pipe(z.enum(RULINGS)),
  reasoning: wording,
  evidence,
  severity: optional(severity),
  title: optional(wording),
  body: optional(wording),
  suggestionOk: optional(z.boolean()),
  preExisting: optional(z.boolean()),
  alreadyFixed: optional(z.boolean()),
  suggestion: optional(z.string()),
  instead: optional(finding),
  duplicateOf: optional(z.coerce.number()),
  separate: optional(checkedList(z.coerce.number())),
});

export const intentAnswer = z.object({
  criteria: checkedList(
    z.object({
      issue: optional(z.coerce.number()),
      text: prose,
      status: optional(
        z
          .string()
          .trim()
          .toLowerCase()
          .pipe(z.enum(["met", "unmet", "unclear"])),
      ),
      reasoning: z.string().catch(""),
      evidence,
    }),
    50,
  ),
});

export const askAnswer = z.object({ answer: prose, evidence });

/** Without an `answer`, nothing is posted. */
export const replyAnswer = z.object({
  answer: z.string().trim().nullable(),
  evidence,
  withdraw: optional(z.boolean()),
});

export const extractAnswer = z.object({
  claims: checkedList(
    z.object({
      comment: z.coerce.number(),
      title: prose,
      body: prose,
      path: optional(prose),
      line: optional(z.number().int()),
    }),
    LIMITS.findings,
  ),
});

export type ReviewAnswer = z.output<typeof reviewAnswer>;
export type RulingAnswer = z.output<typeof rulingAnswer>;

export function readReviewAnswer(reply: string): Reading<ReviewAnswer> {
  return readAnswer(reply, "findings", reviewAnswer);
}

export function readRulingAnswer(reply: string): Reading<RulingAnswer> {
  return readAnswer(reply, "ruling", rulingAnswer);
}

/** Tolerant about what surrounds the answer, strict about what is in it. */
export function readAnswer<T>(reply: string, key: string, schema: z.ZodType<T>): Reading<T> {
  const malformed = (problem: string): Reading<T> => ({
    objection: { kind: "malformed", message: message("malformed", { problem }) },
  });
  const extracted = extractJson(reply, key);
  if ("problem" in extracted) return malformed(message(extracted.problem, { key }));
  const result = schema.safeParse(extracted.data);
  return result.success ? { answer: result.data } : malformed(`\n${clipped(z.prettifyError(result.error), 1500)}\n`);
}

/** The objection to an answer none of whose quotes exist. */
export function uncited<T>(answer: T | undefined, misses: readonly Cited[]): Reading<T> {
  const rows = misses
    .slice(0, 10)
    .map(({ path, quote }) => `- ${showPath(path)}: ${JSON.stringify(clipped(quote, 200))}`);
  return {
    answer,
    objection: { kind: "uncited", message: message("uncited", { misses: rows.join("\n") || message("no_quotes") }) },
  };
}
