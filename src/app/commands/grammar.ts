import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { lensName } from "../../config/lenses.js";

const MAX_CHARS = 10_000;
const MAX_COMMANDS = 10;
const COMMAND = /^\s*\/crosscheck(?=\s|$)\s*(\S*)\s*(.*)$/is;
const FINDING = /^#?(\d{1,6}|[0-9a-f]{10})(?=$|[\s:,.])[\s:,.]*/i;
const COMMENT_LINK = /^<?https?:\/\/\S+#(?:issuecomment-|discussion_r|r|pullrequestreview-)(\d+)>?$/;

/** A closed grammar: no command can carry a setting, an address or a key. */
export type Command =
  | { name: "review"; full: boolean; lenses: string[] }
  | { name: "pause" | "resume" | "config" | "fix" }
  | { name: "help"; mistyped?: string }
  | { name: "ask"; question: string }
  /** Inside a finding's thread, all of `text` is the reason. */
  | { name: "dismiss" | "defer"; finding?: string; reason: string; text: string }
  | { name: "override"; reason: string }
  | { name: "audit"; commentId?: number };

/** Cheap enough to run on any stranger's comment. Our own comments start with a marker. */
export function mayHoldCommand(body: string): boolean {
  return /^[^\S\n]*\/crosscheck/im.test(body) && !body.startsWith("<!-- crosscheck:");
}

/** The commands that start a line of plain text: not in a quote, a list, code or HTML. */
export function parseCommands(body: string): Command[] {
  const source = body.slice(0, MAX_CHARS).replace(/\r\n?/g, "\n");
  const starts = commandStarts(source).slice(0, MAX_COMMANDS);
  return starts.map((start, index) => parseCommand(source.slice(start, starts[index + 1])));
}

function commandStarts(source: string): number[] {
  const spans = (node: Nodes): [number, number][] => [
    [node.position?.start.offset ?? 0, node.position?.end.offset ?? 0],
  ];
  const paragraphs = fromMarkdown(source).children.filter((node) => node.type === "paragraph");
  const texts = paragraphs.flatMap(({ children }) => children.filter(({ type }) => type === "text").flatMap(spans));
  return [...source.matchAll(/^[^\S\n]*(?=\/crosscheck(\s|$))/gim)]
    .map((match) => match.index + match[0].length)
    .filter((at) => texts.some(([start, end]) => start <= at && at < end));
}

/** `text` runs to the next command, since a question may go on for several lines. */
function parseCommand(text: string): Command {
  const [firstLine = "", ...more] = text.split("\n");
  const [, word = "", rest = ""] = COMMAND.exec(firstLine.trim()) ?? [];
  const name = word.toLowerCase().replace(/[.!:]$/, "") || "help";
  return parseArguments(name, rest, more.join("\n")) ?? { name: "help", mistyped: firstLine.trim() };
}

function parseArguments(name: string, rest: string, more: string): Command | undefined {
  switch (name) {
    case "help":
      return { name };
    case "pause":
    case "resume":
    case "config":
    case "fix":
      return rest ? undefined : { name };
    case "review": {
      const words = rest
        .toLowerCase()
        .replace(/[.!]$/, "")
        .split(/[\s,]+/)
        .filter(Boolean);
      if (!words.every((word) => /^[a-z0-9][\w.-]*$/.test(word))) return undefined;
      return { name, full: words.includes("full"), lenses: words.filter((word) => word !== "full").map(lensName) };
    }
    case "ask": {
      const question = `${rest}\n${more}`.trim();
      return question ? { name, question } : undefined;
    }
    case "dismiss":
    case "defer":
      return { name, finding: FINDING.exec(rest)?.[1]?.toLowerCase(), reason: rest.replace(FINDING, ""), text: rest };
    case "override":
      return rest ? { name, reason: rest } : undefined;
    case "audit": {
      const commentId = COMMENT_LINK.exec(rest)?.[1];
      return rest && !commentId ? undefined : { name, commentId: commentId ? Number(commentId) : undefined };
    }
    default:
      return undefined;
  }
}
