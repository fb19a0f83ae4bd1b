import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import * as z from "zod";
import { decodeText } from "../repo/text.js";
import { SEVERITIES } from "../review/report.js";
import { checkCount, type OutsideClaim } from "../review/tasks/outside-claims.js";
import { LimitError, messageOf, UsageError } from "../util/errors.js";
import { formatBytes, hasTooManyItems, LIMITS } from "../util/limits.js";
import { checkedList } from "../util/lists.js";
import { grouped } from "../util/words.js";
import { bounded, claimsIn, numeric, openResults, sarif } from "./sarif-claims.js";

const FEWER = "Keep only the results about the change, or split the file.";

const ourReport = z.object({
  version: numeric.pipe(z.literal(1)),
  sweep: z.object({ model: z.string(), answeredBy: z.string().optional() }).optional(),
  findings: checkedList(
    z.object({
      path: z.string(),
      side: z.enum(["head", "base"]).optional(),
      line: numeric,
      quote: bounded,
      severity: z.enum(SEVERITIES).optional(),
      title: bounded,
      body: bounded,
      models: checkedList(z.string()).default([]),
      status: z.string().optional(),
    }),
  ),
});

/** The claims in a SARIF file or in one of our JSON reports. `files` are the repository's paths. */
export async function readClaimsFile(file: string, files: () => Promise<readonly string[]>): Promise<OutsideClaim[]> {
  const data = await readJson(file);
  const isSarif = typeof data === "object" && data !== null && "runs" in data;
  function parse<T>(schema: z.ZodType<T>): T {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new UsageError(
      `${file} is neither SARIF 2.1 nor a Crosscheck JSON report:\n${z.prettifyError(parsed.error).slice(0, 600)}`,
    );
  }
  if (!isSarif) {
    const claims = fromOurReport(parse(ourReport));
    checkCount(claims.length, `results in ${file}`, FEWER);
    return claims;
  }

  const { runs } = parse(sarif);
  checkCount(runs.flatMap(openResults).length, `results in ${file}`, FEWER);
  const known = new Set(await files());
  const claims = runs.flatMap((run) => claimsIn(run, known));
  const failed = runs.find(({ invocations }) => invocations?.some((each) => each.executionSuccessful === false));
  if (failed && claims.length === 0)
    throw new UsageError(`${file} has no results, and says that ${failed.tool.driver.name} failed. Run that again.`);
  return claims;
}

async function readJson(file: string): Promise<unknown> {
  try {
    // A pipe has no size to ask for.
    const bytes = await buffer(createReadStream(file, { end: LIMITS.claimsFileBytes }));
    const content = decodeText(bytes);
    if (bytes.length > LIMITS.claimsFileBytes || hasTooManyItems(content?.text ?? "")) {
      const limit = `${formatBytes(LIMITS.claimsFileBytes)} or ${grouped(LIMITS.dataItems)} values`;
      throw new LimitError(`${file} is over the limit of ${limit}. ${FEWER}`);
    }
    if (!content) throw new Error("it is not UTF-8 text");
    return JSON.parse(content.text);
  } catch (error) {
    if (error instanceof LimitError) throw error;
    throw new UsageError(`${file} cannot be read as JSON (${messageOf(error)}).`);
  }
}

function fromOurReport({ findings, sweep }: z.output<typeof ourReport>): OutsideClaim[] {
  const sweeper = sweep ? [sweep.answeredBy ?? sweep.model] : [];
  return findings
    .filter(({ status }) => status !== "rejected")
    .map(({ path, side, line, quote, severity, title, body, models }) => ({
      source: "Crosscheck",
      title,
      body,
      severity,
      models: models.length > 0 ? models : sweeper,
      place: { path, side, line, quote },
    }));
}
