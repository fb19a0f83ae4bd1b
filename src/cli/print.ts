import { escapeCiCommandsInJson } from "../render/ci-commands.js";
import type { View } from "../render/markdown.js";
import type { Report } from "../review/report.js";
import { packageVersion } from "../util/assets.js";
import { type Io, screenOf } from "./io.js";

export type Format = "terminal" | "markdown" | "json" | "sarif";

/** JSON leaves some characters raw that a terminal or a CI runner would obey. */
export function toJson(value: unknown): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const json = JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escaped);
  return `${escapeCiCommandsInJson(json)}\n`;
}

export async function formatReport(report: Report, format: Format, view: View, { stdout, env }: Io): Promise<string> {
  switch (format) {
    case "json":
      return toJson(report);
    case "sarif":
      return toJson((await import("../render/sarif.js")).renderSarif(report, packageVersion()));
    case "markdown": {
      const [{ summaryComment }, { EVERYTHING }] = await Promise.all([
        import("../render/comments.js"),
        import("../render/markdown.js"),
      ]);
      return `${summaryComment(report, view, EVERYTHING)}\n`;
    }
    case "terminal":
      return (await import("../render/terminal.js")).renderTerminal(report, screenOf(stdout, env));
  }
}
