import { stripVTControlCharacters } from "node:util";
import { XMLParser } from "fast-xml-parser";
import * as z from "zod";
import { checkedList } from "../util/lists.js";

/** `failed` is an assertion, `threw` any other way in which a test's body ends badly, and `broke` all outside it. */
export interface TestCase {
  status: "passed" | "skipped" | "failed" | "threw" | "broke";
  message?: string;
}

export interface TestReport {
  cases: TestCase[];
  /** What the tests printed, where the report took the place of that. */
  output?: string;
}

const JS_ASSERTION =
  /^(AssertionError\b|assert[.(]|Error: (expect[.(]|promise (resolved|rejected) |Snapshot .* mismatched))/;

const jestJson = z.object({
  testResults: checkedList(
    z.object({
      name: z.string(),
      message: z.string().nullish(),
      assertionResults: checkedList(
        z.object({ status: z.string(), failureMessages: checkedList(z.string()).nullish() }),
      ),
    }),
  ),
});

/** Jest's format, which Vitest also writes. */
export function readJestJson(text: string, testPath: string): TestReport {
  // Vitest also runs the files whose names contain the one that it is given.
  const files = jestJson.parse(JSON.parse(text)).testResults.filter(({ name }) => name === testPath);
  const cases = files.flatMap(({ message, assertionResults: tests }): TestCase[] => {
    if (message && !tests.some(({ status }) => status === "failed")) return [{ status: "broke", message }];
    return tests.map(({ status, failureMessages }) => {
      if (status !== "failed") return { status: status === "passed" ? status : "skipped" };
      const failure = withoutStack(stripVTControlCharacters(failureMessages?.[0] ?? ""));
      return { status: JS_ASSERTION.test(failure) ? "failed" : "threw", message: failure };
    });
  });
  return { cases };
}

function withoutStack(error: string): string {
  return error.replace(/\n +at .*/s, "");
}

const problem = z.object({ type: z.string().optional(), message: z.string().optional(), text: z.string().optional() });
const junitCase = z.object({
  name: z.string().optional(),
  failure: checkedList(problem).optional().catch([{}]),
  error: checkedList(problem).optional().catch([{}]),
  skipped: z.unknown().optional(),
});

function junitCases(xml: string): z.infer<typeof junitCase>[] {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: "",
    textNodeName: "text",
    alwaysCreateTextNode: true,
    parseTagValue: false,
    htmlEntities: true,
    // Node repeats a failure's message in an attribute of the same name.
    transformAttributeName: (name) => (name === "failure" ? "summary" : name),
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  type Suite = Partial<Record<"testsuites" | "testsuite", Suite[]>> & { testcase?: unknown[] };
  const casesIn = ({ testsuites = [], testsuite = [], testcase = [] }: Suite): unknown[] => [
    ...testcase,
    ...[...testsuites, ...testsuite].flatMap(casesIn),
  ];
  return checkedList(junitCase).parse(casesIn(parser.parse(xml, true)));
}

export function readPytestJunit(xml: string): TestReport {
  const cases = junitCases(xml).map(({ failure: [failure] = [], error: [error] = [], skipped }): TestCase => {
    if (error) {
      const explanation = error.text?.match(/^E .*/gm)?.map((line) => line.slice(1).trim());
      return { status: "broke", message: explanation?.join("\n") ?? error.message };
    }
    if (!failure) return { status: skipped ? "skipped" : "passed" };
    const { message = "" } = failure;
    return { status: /^(assert |AssertionError\b|Failed: (?!Timeout))/.test(message) ? "failed" : "threw", message };
  });
  return { cases };
}

export function readNodeJunit(xml: string, testPath: string): TestReport {
  const cases = junitCases(xml).flatMap(({ name = "", failure: [failure] = [], skipped }): TestCase[] => {
    // The file stands in as a test when it has none, or when its process fails.
    if (/\.[cm]?[jt]sx?$/.test(name) && testPath.endsWith(name)) return failure ? [{ status: "broke" }] : [];
    if (skipped || !failure) return [{ status: skipped ? "skipped" : "passed" }];
    const cause = /^ *\[?cause\]?: (.*)/ms.exec(failure.text ?? "")?.[1];
    const message = cause === undefined ? failure.message : withoutStack(cause);
    if (failure.type !== "testCodeFailure") return [{ status: "broke", message }];
    return [{ status: JS_ASSERTION.test(message ?? "") ? "failed" : "threw", message }];
  });
  return { cases };
}

const goEvent = z.object({ Action: z.string(), Test: z.string().optional(), Output: z.string().optional() });

export function readGoEvents(text: string): TestReport {
  const lines = text.split("\n").filter(Boolean);
  // Before Go 1.24, a failed build is a line of plain text.
  const events = lines.map((line) => goEvent.parse(line[0] === "{" ? JSON.parse(line) : { Action: "", Output: line }));
  const printed = new Map<string | undefined, string>();
  for (const { Test, Output = "" } of events) printed.set(Test, (printed.get(Test) ?? "") + Output);
  const output = events.map(({ Output }) => Output).join("");
  if (/^FAIL\s.*\[(build|setup) failed\]/m.test(output)) {
    return { cases: [{ status: "broke", message: `The package did not compile.\n${output}` }], output };
  }
  const panic = /^(panic|fatal error): .*/m.exec(output)?.[0];
  if (panic) return { cases: [{ status: "threw", message: panic }], output };
  const cases = events.flatMap(({ Action, Test }): TestCase[] => {
    if (!Test) return [];
    if (Action === "pass" || Action === "skip") return [{ status: Action === "pass" ? "passed" : "skipped" }];
    const message = Action === "fail" ? printed.get(Test)?.replace(/^ *(===|---) .*\n/gm, "") : undefined;
    return message === undefined ? [] : [{ status: "failed", message: message.trim() || `${Test} failed` }];
  });
  return { cases, output };
}
