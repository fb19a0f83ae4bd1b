import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { lensName } from "../../config/lenses.js";
import { startsWithMarker } from "../../forge/markers.js";
import { withinParseLimits } from "../../render/sanitise.js";
import { LIMITS } from "../../util/limits.js";

/** These take quadratic time to parse, and have no bearing on whose words a text is. */
const UNPARSED = ["attention", "setextUnderline"];
const MAX_COMMANDS = 10;
const START = /^[ \t\u00a0]*(?=\/crosscheck[:,]?(\s|$))/gim;
const COMMAND = /^\/crosscheck[:,]?\s*(\S*)\s*(.*)$/is;
const MENTION = /(?<![\w/])@(\w+(?:[.-]\w+)*)(?![\w/])/g;
const QUOTING_TAG = /<(\/?)(?:blockquote|code|pre)\b/gi;
const FINDING = /^#?(\d{1,6}|[0-9a-f]{10})(?=$|[\s:,.])[\s:,.]*/i;
const COMMENT_LINK = /^<?https?:\/\/\S+#(?:issuecomment-|discussion_r|r|pullrequestreview-)(\d+)>?$/;

/** A closed grammar: no command can carry a setting, an address or a key. */
export type Command =
  | { name: "review"; full: boolean; lenses: string[] }
  | { name: "pause" | "resume" | "config" | "memory" }
  /** `commit`: the start of the one hash for which it holds. */
  | { name: "prove"; commit?: string }
  /** `early`: it was given while a review was running. */
  | { name: "fix"; early?: boolean }
  | { name: "help"; mistyped?: string }
  | { name: "ask"; question: string }
  /** Inside a finding's thread, all of `text` is the reason. */
  | { name: "dismiss" | "defer"; finding?: string; reason: string; text: string }
  | { name: "override"; reason: string }
  | { name: "audit"; commentId?: number }
  | { name: "remember"; text: string }
  | { name: "forget"; number: number }
  /** Not typed: a plain comment that is addressed to us. */
  | { name: "reply"; text: string; thread?: number };

/** Cheap enough to run on any stranger's comment. Our own comments start with a marker. */
export function mayHoldCommand(body: string): boolean {
  return body.search(START) >= 0 && !startsWithMarker(body);
}

/** As cheap as `mayHoldCommand`. Whose thread it is in, and whom it mentions, is checked later. */
export function mayBeForUs(body: string, mayBeReply: boolean): boolean {
  return mayHoldCommand(body) || (!startsWithMarker(body) && (mayBeReply || body.search(MENTION) >= 0));
}

/** Whether it mentions `@crosscheck` or this login, in plain text. */
export function mentions(body: string, login: string): boolean {
  const names = ["crosscheck", login.toLowerCase().replace(/\[bot\]$/, "")];
  const source = commandText(body);
  const found = [...source.matchAll(MENTION)].filter(([, name = ""]) => names.includes(name.toLowerCase()));
  return (
    found.length > 0 &&
    plainSpans(source).some(([start, end]) => found.some(({ index }) => start <= index && index < end))
  );
}

/** The part of a comment that is read for commands. A cut must not turn `dismiss 12` into `dismiss 1`. */
export function commandText(body: string): string {
  const kept = withinParseLimits(body.slice(0, LIMITS.commandChars));
  if (kept.length < LIMITS.commandChars || kept === body) return kept;
  const lastLine = kept.lastIndexOf("\n") + 1;
  return /^\s*\S+\s+ask\s/i.test(kept.slice(lastLine)) ? kept : kept.slice(0, lastLine);
}

/** The commands that start a line of plain text: not in a quote, code or HTML. */
export function parseCommands(body: string): Command[] {
  const source = commandText(body).replace(/\r\n?/g, "\n");
  const spans = plainSpans(source);
  const starts = [...source.matchAll(START)]
    .map((match) => match.index + match[0].length)
    .filter((at) => spans.some(([start, end]) => start <= at && at < end));
  return starts.slice(0, MAX_COMMANDS).map((start, index) => parseCommand(source.slice(start, starts[index + 1])));
}

/** The ranges of text outside quotations and code. */
function plainSpans(source: string): [number, number][] {
  const spans: [number, number][] = [];
  let openTags = 0;
  // Not recursive, since lists can nest deeper than the stack.
  const pending: Nodes[] = [fromMarkdown(source, { extensions: [{ disable: { null: UNPARSED } }] })];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node.type === "html" && !node.value.startsWith("<!--")) {
      for (const [, closing] of node.value.matchAll(QUOTING_TAG)) openTags = Math.max(0, openTags + (closing ? -1 : 1));
    } else if (node.type === "text" && openTags === 0) {
      spans.push([node.position?.start.offset ?? 0, node.position?.end.offset ?? 0]);
    } else if (node.type !== "blockquote" && "children" in node) pending.push(...node.children.toReversed());
  }
  return spans;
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
    case "memory":
    case "fix":
      return rest ? undefined : { name };
    case "prove":
      return /^([0-9a-f]{7,64})?$/i.test(rest) ? { name, commit: rest.toLowerCase() || undefined } : undefined;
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
    case "remember": {
      const text = `${rest}\n${more}`.trim();
      return text ? { name, text } : undefined;
    }
    case "forget":
      return /^#?\d{1,9}$/.test(rest) ? { name, number: Number(rest.replace("#", "")) } : undefined;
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
