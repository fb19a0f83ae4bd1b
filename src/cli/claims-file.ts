import { readFile } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import { messageOf, UsageError } from "../errors.js";
import { decodeText } from "../repo/text.js";
import type { OutsideClaim } from "../review/cross-check.js";
import { SEVERITIES } from "../review/report.js";

const ourReport = z.object({
  version: z.literal(1),
  findings: z.array(
    z.object({
      path: z.string(),
      side: z.enum(["head", "base"]).optional(),
      line: z.number(),
      quote: z.string(),
      severity: z.enum(SEVERITIES).optional(),
      title: z.string(),
      body: z.string(),
      models: z.array(z.string()).optional(),
      status: z.string().optional(),
    }),
  ),
});

const artifact = z.object({ uri: z.string().optional(), index: z.number().optional() });
const sarifResult = z.object({
  ruleId: z.string().optional(),
  kind: z.string().optional(),
  message: z.object({
    text: z.string().optional(),
    markdown: z.string().optional(),
    arguments: z.array(z.string()).optional(),
  }),
  locations: z
    .array(
      z.object({
        physicalLocation: z
          .object({
            artifactLocation: artifact.optional(),
            region: z
              .object({
                startLine: z.number().optional(),
                snippet: z.object({ text: z.string().optional() }).optional(),
              })
              .optional(),
          })
          .optional(),
      }),
    )
    .optional(),
});
const sarifRun = z.object({
  tool: z.object({ driver: z.object({ name: z.string() }) }),
  artifacts: z.array(z.object({ location: artifact.optional() })).optional(),
  results: z.array(sarifResult).nullish(),
});
const sarif = z.object({ runs: z.array(sarifRun) });

/** The claims in a SARIF file or in one of our JSON reports. `files` are the repository's paths. */
export async function readClaimsFile(file: string, files: () => Promise<readonly string[]>): Promise<OutsideClaim[]> {
  const data = await readJson(file);
  const isSarif = typeof data === "object" && data !== null && "runs" in data;
  const parsed = (isSarif ? sarif : ourReport).safeParse(data);
  if (!parsed.success) {
    throw new UsageError(
      `${file} is neither SARIF nor a Crosscheck JSON report:\n${z.prettifyError(parsed.error).slice(0, 600)}`,
    );
  }
  if ("runs" in parsed.data) {
    const known = new Set(await files());
    return parsed.data.runs.flatMap((run) => fromSarif(run, known));
  }
  return parsed.data.findings
    .filter(({ status }) => status !== "rejected")
    .map(({ path, side, line, quote, status: _status, ...claim }) => ({
      ...claim,
      source: "Crosscheck",
      place: { path, side, line, quote },
    }));
}

async function readJson(file: string): Promise<unknown> {
  try {
    return JSON.parse(decodeText(await readFile(file))?.text ?? "");
  } catch (error) {
    throw new UsageError(`${file} cannot be read as JSON (${messageOf(error)}).`);
  }
}

function fromSarif(
  { tool, artifacts, results }: z.output<typeof sarifRun>,
  known: ReadonlySet<string>,
): OutsideClaim[] {
  const claims = (results ?? []).filter(({ kind }) => kind !== "pass" && kind !== "notApplicable");
  return claims.map(({ ruleId, message, locations }) => {
    const template = message.text ?? message.markdown ?? [ruleId, ...(message.arguments ?? [])].join(" ");
    const body = template.replace(/\{(\d+)\}/g, (all, index: string) => message.arguments?.[Number(index)] ?? all);
    const { artifactLocation: at, region } = locations?.[0]?.physicalLocation ?? {};
    const uri = at?.uri ?? artifacts?.[at?.index ?? -1]?.location?.uri;
    const place = uri
      ? { path: inRepository(uri, known), line: region?.startLine ?? 1, quote: region?.snippet?.text ?? "" }
      : undefined;
    return {
      source: [tool.driver.name, ruleId].filter(Boolean).join(" "),
      title: body.split("\n")[0] ?? "",
      body,
      place,
    };
  });
}

/** Tools write absolute paths from the machine that ran them, so the longest tail that the repository has is taken. */
function inRepository(uri: string, known: ReadonlySet<string>): string {
  const decoded = uri.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
  const written = path.posix.normalize(decoded.replace(/^file:\/*/, "/").replaceAll("\\", "/"));
  const parts = written.split("/");
  const tails = /^(\/|\w:)/.test(written) ? parts.map((_, index) => parts.slice(index).join("/")) : [];
  return tails.find((tail) => known.has(tail)) ?? written;
}
