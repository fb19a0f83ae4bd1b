import * as z from "zod";
import { SEVERITIES } from "../review/report.js";
import { PolicyError } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import { grouped } from "../util/words.js";
import { globFor, globProblem, isRegExp } from "./globs.js";
import { flag, LACKS_DASHES, listOf, number, oneOf, section, splitList, text } from "./schema.js";
import { parseYaml } from "./yaml.js";

export const POLICY_PATH = ".github/crosscheck.yml";
const GATES = ["advisory", "check", "request-changes"] as const;
export const TRIGGERS = ["opened", "reopened", "ready_for_review", "push"] as const;

export type Gate = (typeof GATES)[number];
export type Trigger = (typeof TRIGGERS)[number];

const matchable = text.refine((value) => !globProblem(value), {
  error: ({ input }) => `${globProblem(String(input))}. Write it as several simpler globs.`,
  abort: true,
});

const glob = matchable
  .refine((value) => !/^[“”‘’]/.test(value), "has curly quotes. Use straight ones.")
  .refine((value) => /[^!./\\]/.test(value), 'names no path. For everything, write "**".')
  .refine((value) => !isRegExp(value), { error: ({ input }) => askForGlob(String(input)) });

function askForGlob(pattern: string): string {
  return `looks like a regular expression. Write a glob: ${JSON.stringify(globFor(pattern))}.`;
}

// Read as one glob, `never_send: env secrets` would hide neither.
const globList = z
  .unknown()
  .refine(
    (input) => typeof input !== "string" || !/^\w+( +\w+)+$/.test(input),
    'is ambiguous. Write a list, as in ["a", "b c"].',
  )
  .pipe(listOf(glob));
const globs = globList.refine(
  (list) => !list[0]?.startsWith("!"),
  'starts with a `!` glob, which has nothing to take back. Put a glob such as "**" before it.',
);

const ONE_NAME = /^[^.*,;\n]+, [^.*,;/\n]+\.\w+$/;

/** It may start with `!`, since the built-in list comes before it. */
const neverSend = z
  // A lone `Report, final.md` may be one name or two, so both readings are hidden.
  .preprocess(
    (input) => (typeof input === "string" && ONE_NAME.test(input) ? [input, ...splitList(input)] : input),
    globList,
  )
  .pipe(
    z.array(
      // As a glob this means only names that start with a dot, which would leave the rest unprotected.
      z.string().refine((value) => !/\/\.\*(\/|$)|^\.\*(\/|.+\.\*$)/.test(value), {
        error: ({ input }) => `${askForGlob(String(input))} For names that start with a dot, write \`.?*\`.`,
      }),
    ),
  )
  .default([]);

function nonEmpty<T>(list: z.ZodType<T[]>): z.ZodType<T[]> {
  return list.refine((items) => items.length > 0, "must not be empty. Remove the key to get the default.");
}

const NO_TITLE_PATTERN =
  'looks like a regular expression. Write the whole title with * for any text, as in "Release *".';
const titlePattern = text
  .refine((title) => !title.includes("\n"), LACKS_DASHES)
  .refine((title) => !/^\^|\.\*/.test(title), NO_TITLE_PATTERN);

const proveEntry = section({
  paths: nonEmpty(globs).default(["**"]).describe("The findings that this entry is for. The first match counts."),
  test: text
    .refine((command) => command.includes("{file}"), "must hold {file}, where the test's path goes.")
    .refine(
      ({ length }) => length <= LIMITS.recipeChars,
      `is over the limit of ${grouped(LIMITS.recipeChars)} characters. Put it in a script.`,
    )
    .describe("The command that runs one test file, which goes in as {file}."),
  setup: text.optional().describe("Installs the dependencies. Runs on the trusted commit, with network."),
  build: text.optional().describe("Runs before each test, without network."),
  dir: text
    .refine((dir) => !/^[/\\]|(^|[/\\])\.\.([/\\]|$)/.test(dir), "must be a folder inside the repository.")
    .optional()
    .describe("The folder in which the commands run. By default the top one."),
});

const policyFields = {
  lenses: nonEmpty(listOf(text))
    .default(["security", "correctness", "error-handling"])
    .describe("The lenses to review through, built in or from .github/crosscheck/lenses/."),
  models: nonEmpty(listOf(text)).optional().describe("A subset of the operator's panel."),
  include: nonEmpty(globs).optional().describe("Review only these paths."),
  ignore: globs.default([]).describe("Paths not to review. Models can still read them."),
  generated: globs.default([]).describe("Generated paths, which are not reviewed."),
  never_send: neverSend.describe("Paths that no model may see, besides the built-in credential files."),
  instructions: z
    .preprocess(
      (input) => [input].flat().map((item) => (typeof item === "string" ? { text: item } : item)),
      z.array(section({ paths: nonEmpty(globs).default(["**"]), text })),
    )
    .default([])
    .describe("Guidance for the models, given when one of its paths has changed."),
  triggers: listOf(oneOf(TRIGGERS))
    .default([...TRIGGERS])
    .describe("The events that start a review."),
  comments: oneOf(["summary", "per-model"])
    .default("summary")
    .describe("One comment, or also one for each model and for the audit."),
  gate: oneOf(GATES).default("advisory").describe("What a blocking or incomplete review does to the pull request."),
  min_severity: oneOf(SEVERITIES)
    .optional()
    .describe(
      "Less severe findings are folded, and not posted inline. If unset, a P3 is listed but not posted inline.",
    ),
  max_inline: number(0, "whole").default(20).describe("The most open findings that get an inline comment."),
  skip_authors: listOf(text).default([]).describe("Authors whose pull requests are reviewed only on command."),
  skip_labels: listOf(text).default([]).describe("Labels whose pull requests are reviewed only on command."),
  skip_branches: listOf(matchable)
    .default([])
    .describe("Base branches, as globs, whose pull requests are reviewed only on command."),
  skip_head_branches: listOf(glob)
    .default([])
    .describe("Head branches, as globs, whose pull requests are reviewed only on command. Never a fork's."),
  skip_titles: z
    // A title is prose, so its commas and spaces separate nothing.
    .preprocess((input) => [input].flat(), z.array(titlePattern))
    .default([])
    .describe("Whole titles, with * for any text, of pull requests that are reviewed only on command. Never a fork's."),
  intent: flag.default(true).describe("Compare the change with its description and the issues that it closes."),
  labels: flag.default(false).describe("Label the pull request with its verdict."),
  thumbs_up: flag.default(true).describe("React with a thumbs-up to a clean pull request."),
  fix: flag.default(false).describe("Allow /crosscheck fix to commit suggestions."),
  prove: z
    .preprocess((input) => [input].flat(), nonEmpty(z.array(proveEntry)))
    .optional()
    .describe("How to run a test that proves a finding, where the operator has switched the sandbox on."),
};
export const policySchema = section(policyFields);
export const POLICY_KEYS = Object.keys(policyFields);

/** `file` is how messages name the file that it came from. */
export type Policy = z.output<typeof policySchema> & { file: string };

export interface PolicyFile {
  /** How messages name the file. */
  name: string;
  text: string;
  /** It is private and the pull request is public, so only its `never_send` counts, and nothing quotes it. */
  confidential?: boolean;
}

export function parsePolicy(file: PolicyFile = { name: POLICY_PATH, text: "" }): Policy {
  return { ...parseWith(policySchema, file), file: file.name };
}

/** Only the list, of a policy that is not in force. A key that may be a misspelling of it is an error. */
export function parseNeverSend(file: PolicyFile | undefined): string[] {
  if (!file) return [];
  const schema = section({ never_send: neverSend }, { ignores: (key) => !/nev|send/i.test(key) });
  return parseWith(schema, file).never_send;
}

function parseWith<T>(schema: z.ZodType<T>, file: PolicyFile): T {
  const commands = /^(test|setup|build)$/;
  return parseYaml(file.text, schema, (problem) => new PolicyError(`${file.name}: ${problem}`), commands);
}

/**
 * The gate that a policy file asks for, even if the file is broken. Otherwise a typo anywhere in it
 * would turn a required check neutral, which GitHub counts as passed.
 */
export function readGate(file: PolicyFile | undefined): Gate {
  const value = /(?:^|[{,])[^\S\r\n\u2028\u2029]*["']?gate["']?\s*:\s*["']?([\w-]+)/im.exec(
    file?.text.replace(/#.*/g, "") ?? "",
  )?.[1];
  return value === undefined ? "advisory" : (oneOf(GATES).safeParse(value).data ?? "check");
}

/** A repository can narrow the operator's panel, never add to it. */
export function choosePanel<T extends { id: string }>({ models, file }: Policy, panel: readonly T[]): T[] {
  const same = (name: string, { id }: T): boolean => name.toLowerCase() === id.toLowerCase();
  const unknown = models?.find((name) => !panel.some((model) => same(name, model)));
  if (unknown) {
    const offered = panel.map(({ id }) => id).join(", ");
    throw new PolicyError(
      `${file}: \`models\` names \`${unknown}\`, which is not on the panel. Choose from: ${offered}.`,
    );
  }
  return panel.filter((model) => models?.some((name) => same(name, model)) ?? true);
}
