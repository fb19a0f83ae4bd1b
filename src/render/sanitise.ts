import type { BlockContent, Code, Emphasis, Nodes, Paragraph, PhrasingContent, RootContent, Strong } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { type Options, toMarkdown } from "mdast-util-to-markdown";
import { LIMITS } from "../util/limits.js";
import { codeBlock, codeSpan, oneLine, plainText } from "./literal.js";

// Syntax that is never parsed stays text and is escaped on the way out, so nothing is lost:
// `Array<string>` and `handlers[name](event)` read as typed. The same goes for all that GFM adds.
const UNPARSED = ["htmlFlow", "htmlText", "autolink", "definition", "labelStartImage", "labelStartLink", "labelEnd"];
const UNPARSED_IN_TITLES = [
  ...UNPARSED,
  "attention",
  "blockQuote",
  "codeFenced",
  "headingAtx",
  "list",
  "thematicBreak",
];

// GitHub acts on these after rendering, so escapes do not stop them and code spans do.
// They ask for no word boundary, because the end of a span makes a new one.
const LIVE_TEXT = new RegExp(
  [
    /(?:[a-z]{1,20}:\/\/|\w{0,20}www\.)(?:[^\s<>]*[^\s<>.,;:!?'")\]])?/, // address
    /[\w.+/-]{0,100}@[\w./-]*[\w-]/, // mention, team, e-mail, commit in another repository
    /(?:\w[\w./-]{0,100})?(?:[#!]|GH-)\d\w*/, // issue or pull request; Gitea also has !1
    /\$+(?:\{\w+\}|[\w.]*\w)?/, // math
    /\[!\w+\]/, // alert
    /\/(?<=^\s*\/)\w(?:[\w./-]*\w)?/, // slash command
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gim",
);
const LINK_LABEL = /!?\[([^[\]]*)\]\((?=https?:\/\/)/g;
const ACTIVE_FENCE = /^(?:math$|mermaid|mmd$|geojson|topojson|stl|suggestion)/i;

const MAX_LENGTH = 20_000;
const MAX_LINES = 400;
const MAX_EMPHASIS_MARKS = 400;
const DEEP_INDENT = /^[ \t>]{100}/m;
const BLOCK_MARK = /[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])/gy;

const OUTPUT: Options = {
  bullet: "-",
  handlers: {
    code: (node: Code) => codeBlock(node.value, node.lang ?? ""),
    inlineCode: (node: { value: string }) => codeSpan(node.value),
  },
  unsafe: [
    // Strikethrough and tables.
    { character: "~", inConstruct: "phrasing" },
    { character: "|", inConstruct: "phrasing" },
    { character: ":", atBreak: true },
    { character: "-", atBreak: true },
    // Our markers are searched for in the raw comment, where `\<!--` would still match.
    { character: "!", inConstruct: "phrasing" },
    // These could combine with what the caller puts around a title.
    { character: "]", inConstruct: "phrasing" },
    { character: "<", inConstruct: "phrasing" },
  ],
};

export type Sanitiser = (markdown: string) => string;
type Interceptor = (sanitise: Sanitiser, markdown: string) => string;

let interceptor: Interceptor = (sanitise, markdown) => sanitise(markdown);

/** Sanitising is nearly all of a rendering's cost. This hands it to `intercept`, which can defer or cache it. */
export function intercepting(intercept: Interceptor, render: () => string): string {
  const outer = interceptor;
  interceptor = intercept;
  try {
    return render();
  } finally {
    interceptor = outer;
  }
}

/** Untrusted Markdown as self-contained, inert blocks. Put a blank line before and after them. */
export function sanitiseBlocks(markdown: string): string {
  return interceptor(asBlocks, markdown);
}

/** An untrusted title as one inert line. Code spans are its only markup; the rest reads as typed. */
export function sanitiseInline(markdown: string): string {
  return interceptor(asInline, markdown);
}

function asBlocks(markdown: string): string {
  const source = plainText(markdown);
  if (isTooCostly(source)) return codeBlock(source);
  return serialise({ type: "root", children: cleanBlocks(parse(source, UNPARSED), source) });
}

function asInline(markdown: string): string {
  const source = oneLine(markdown);
  if (source.length > MAX_LENGTH) return codeSpan(source);
  const parts = parse(source, UNPARSED_IN_TITLES).flatMap((node) => (node.type === "paragraph" ? node.children : []));
  // Entities can bring back line breaks, and spaces at the ends, where they would undo the caller's `**`.
  for (const part of parts) {
    if (part.type !== "text") continue;
    part.value = part.value.replace(/\s+/g, " ");
    if (part === parts[0]) part.value = part.value.trimStart();
    if (part === parts.at(-1)) part.value = part.value.trimEnd();
  }
  return serialise(paragraph(cleanPhrasing(parts, source)));
}

/** The lines up to a limit on their number, nesting and images. Parsing time is quadratic in each. */
export function withinParseLimits(markdown: string): string {
  let [blocks, images] = [0, 0];
  for (const { 0: line, index } of markdown.matchAll(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g)) {
    const depth = line.match(BLOCK_MARK)?.length ?? 0;
    blocks += 1 + depth;
    images += line.split("![").length - 1;
    if (depth >= LIMITS.markdownDepth || blocks > LIMITS.markdownBlocks || images > LIMITS.markdownImages)
      return markdown.slice(0, index);
  }
  return markdown;
}

/** Parsing and serialising take more than linear time in each of these. */
function isTooCostly(source: string): boolean {
  if (source.length > MAX_LENGTH || source.split("\n").length > MAX_LINES) return true;
  if (withinParseLimits(source) !== source || DEEP_INDENT.test(source)) return true;
  const marks = source.match(/\*|(?<![a-z\d])_|_(?![a-z\d])/gi) ?? [];
  return marks.length > MAX_EMPHASIS_MARKS;
}

function parse(source: string, unparsed: string[]): RootContent[] {
  return fromMarkdown(source, { extensions: [{ disable: { null: unparsed } }] }).children;
}

function serialise(tree: Nodes): string {
  return toMarkdown(tree, OUTPUT).replace(/\n$/, "");
}

function cleanBlocks(nodes: RootContent[], source: string): BlockContent[] {
  return nodes.map((node): BlockContent => {
    switch (node.type) {
      case "paragraph":
        return paragraph(cleanPhrasing(node.children, source));
      case "heading":
        return paragraph([{ type: "strong", children: cleanPhrasing(node.children, source, ["strong"]) }]);
      case "blockquote":
        return { ...node, children: cleanBlocks(node.children, source) };
      case "list":
        return {
          ...node,
          children: node.children.map((item) => ({ ...item, children: cleanBlocks(item.children, source) })),
        };
      case "code":
        return cleanCode(node);
      case "thematicBreak":
        return node;
      default:
        return { type: "code", value: sourceOf(node, source) };
    }
  });
}

function cleanCode({ lang, meta, value }: Code): Code {
  const isName = /^[\w+#-]+$/.test(lang ?? "");
  // Whatever else follows the opening fence would be hidden, so it becomes the first line.
  const caption = [isName ? "" : lang, meta].filter(Boolean).join(" ");
  return {
    type: "code",
    lang: isName && !ACTIVE_FENCE.test(lang ?? "") ? lang : null,
    value: caption ? `${caption}\n${value}` : value,
  };
}

function paragraph(children: PhrasingContent[]): Paragraph {
  return { type: "paragraph", children };
}

function cleanPhrasing(nodes: PhrasingContent[], source: string, within: string[] = []): PhrasingContent[] {
  return wrapLiveText(simplify(nodes, source, within));
}

/** Leaves only text, code, and emphasis that is not `within` its own kind. */
function simplify(nodes: PhrasingContent[], source: string, within: string[]): PhrasingContent[] {
  const simple = nodes.flatMap((node): PhrasingContent[] => {
    switch (node.type) {
      case "inlineCode":
        return [node];
      case "text":
        return [{ type: "text", value: plainText(node.value).replace(LINK_LABEL, "$1 (") }];
      case "break":
        return [{ type: "text", value: "\n" }];
      case "emphasis":
      case "strong":
        if (isAccidental(node, source)) {
          const mark = sourceOf(node, source).slice(0, node.type === "strong" ? 2 : 1);
          return [
            { type: "text", value: mark },
            ...simplify(node.children, source, within),
            { type: "text", value: mark },
          ];
        }
        if (within.includes(node.type)) return simplify(node.children, source, within);
        return [{ ...node, children: simplify(node.children, source, [...within, node.type]) }];
      default:
        return [{ type: "text", value: sourceOf(node, source) }];
    }
  });
  return joinNeighbours(simple);
}

/** In `__init__`, `w*h*2` or a glob, the marks are part of what is being said. */
function isAccidental(node: Emphasis | Strong, source: string): boolean {
  const before = source.charAt((node.position?.start.offset ?? 0) - 1);
  return /[a-z\d/]/i.test(before) || /^__\w+__$/.test(sourceOf(node, source));
}

function sourceOf(node: Nodes, source: string): string {
  return source.slice(node.position?.start.offset, node.position?.end.offset);
}

/** Searches the text as it is read, across emphasis, and puts each part of a match in a code span. */
function wrapLiveText(nodes: PhrasingContent[]): PhrasingContent[] {
  const text = nodes.map(readAs).join("");
  const isLive = new Uint8Array(text.length);
  for (const match of text.matchAll(LIVE_TEXT)) isLive.fill(1, match.index, match.index + match[0].length);

  let offset = 0;
  function wrap(node: PhrasingContent): PhrasingContent[] {
    if ("children" in node) return [{ ...node, children: joinNeighbours(node.children.flatMap(wrap)) }];
    const start = offset;
    offset += readAs(node).length;
    if (node.type !== "text" || (node.value && !isLive.subarray(start, offset).includes(1))) return [node];
    return node.value.split("").map((value, index) => ({ type: isLive[start + index] ? "inlineCode" : "text", value }));
  }
  return joinNeighbours(nodes.flatMap(wrap));
}

/** Code reads as one character that no pattern runs across. */
function readAs(node: PhrasingContent): string {
  if ("children" in node) return node.children.map(readAs).join("");
  return node.type === "text" ? node.value : "<";
}

/** Two code spans side by side would run their backticks together and let their content out. */
function joinNeighbours(nodes: PhrasingContent[]): PhrasingContent[] {
  const joined: PhrasingContent[] = [];
  for (const node of nodes) {
    const last = joined.at(-1);
    if (last?.type === node.type && "value" in last && "value" in node) last.value += node.value;
    else joined.push({ ...node });
  }
  return joined;
}
