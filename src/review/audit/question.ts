import { enclosingBlock } from "../../repo/blocks.js";
import type { ChangedFile } from "../../repo/diff.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { unique } from "../../util/collections.js";
import { checkEvidence, fileOf, locate, shownLines, textLines } from "../citations/citations.js";
import { fitSuggestion } from "../citations/suggestion.js";
import { textOf } from "../consensus/similarity.js";
import type { Context, Question } from "../context.js";
import { type RulingAnswer, readRulingAnswer, uncited } from "../conversation/answers.js";
import { briefing, showDiffs, showLens, showSurroundings } from "../conversation/briefing.js";
import type { Reading } from "../conversation/conversation.js";
import { diffRows, linesShownIn, MAX_FUNCTION_LINES, numberedRange } from "../conversation/diff-view.js";
import { clipped, fenced, message, prompt, rolePrompt, showPath } from "../conversation/prompts.js";
import { type CheckedClaim, checkFinding } from "../panel/claims.js";
import type { Briefing } from "../panel/panel.js";
import type { Model, Testimony } from "../plan.js";
import type { Audit, Citation, CitedRule, MergedClaim, Severity } from "../report.js";
import { groupTokens } from "../scope/groups.js";
import type { Objection } from "./appeal.js";
import { describeTestimony } from "./testimony.js";

const EXCERPT_LINES = 25;
const MAX_EXCERPT_CHARS = 24_000;
const MAX_CLAIM_CHARS = 600;
const MAX_NEIGHBOUR_CHARS = 300;
/** Cached tokens are not free, so past this size the cited file's diff alone costs less. */
const MAX_SHARED_DIFF_TOKENS = 12_000;
const SHARED_DIFF_SHARE = 1 / 8;

/** What a judge rules on. */
export interface RulingSubject {
  title: string;
  body: string;
  severity?: Severity;
  suggestion?: string;
  lens?: string;
  citation?: Citation;
  rule?: CitedRule;
  /** It once rested on a rule that is no longer there. */
  ruleGone?: boolean;
  /** Other claims that were taken for the same defect. */
  merged?: readonly MergedClaim[];
  /** Other findings, which it may repeat. */
  neighbours?: readonly MergedClaim[];
  /** Prefixes that providers may have cached from the review. */
  briefings?: readonly Briefing[];
  /** It was last upheld at this other head, by a ruling that rested on these files. */
  earlier?: { head: string; audit?: Audit; files: readonly string[] };
  /** The change once wrote or deleted the cited lines, and now the base has done the same. */
  inBase?: boolean;
  /** Made by someone other than the panel. */
  outside?: boolean;
  objection?: Objection;
  testimony?: readonly Testimony[];
}

/** A judge's answer, with only the quotes that exist, and only a suggestion that fits. */
export type CheckedRuling = Omit<RulingAnswer, "evidence" | "instead"> & {
  evidence: Citation[];
  instead?: CheckedClaim;
};

/** Asks for a ruling on one finding. Nothing in it tells who raised the finding, or how many did. */
export async function rulingQuestion(
  context: Context,
  judge: Model,
  subject: RulingSubject,
): Promise<Question<CheckedRuling>> {
  const { snapshot, plan } = context;
  const { citation, merged = [], neighbours = [], earlier, objection, testimony = [] } = subject;
  const commits = unique([citation?.commit ?? [], earlier?.head ?? []].flat());
  const pushes = (await Promise.all(commits.map((commit) => snapshot.since(commit)))).flatMap((pushed) => pushed ?? []);
  const maxChars = Math.min(MAX_EXCERPT_CHARS, Math.floor(judge.contextTokens / 2));
  const lens = plan.lenses.find(({ name }) => name === subject.lens);
  const cached = cachedBriefing(judge, subject);
  const others = plan.files.filter(({ path }) => path !== citation?.path).slice(0, 5);
  const showCited = async (cited: Citation): Promise<string> =>
    cached && (await isShownIn(cached, snapshot, cited))
      ? message("shown_above")
      : fenced(clipped(await excerpt(snapshot, cited), maxChars));
  const list = (name: string, key: string, claims: readonly MergedClaim[], each: number): string | false =>
    claims.length > 0 && prompt(name, { [key]: fenced(clipped(listClaims(claims, each), maxChars)) });
  return {
    task: "ruling",
    model: judge.id,
    system: rolePrompt("ruling", judge, plan),
    prefix: cached?.prefix ?? (await ownBriefing(context, judge, citation, maxChars)),
    instruction: prompt("ruling", {
      lens: lens ? showLens(lens) : message("no_lens"),
      finding: fenced(describeSubject(subject, maxChars / 4)),
      code: citation ? await showCited(citation) : message("no_place"),
      more: [
        list("ruling-merged", "claims", merged, MAX_CLAIM_CHARS),
        list("ruling-others", "findings", neighbours, MAX_NEIGHBOUR_CHARS),
        earlier && (await describeEarlier(snapshot, earlier, maxChars)),
        subject.rule && message("breaks_rule"),
        subject.ruleGone && message("rule_gone"),
        objection &&
          prompt("ruling-objection", {
            objection: fenced(clipped(withQuotes(objection.body, objection.evidence), maxChars)),
          }),
        testimony.length > 0 &&
          prompt("ruling-testimony", {
            testimony: fenced(
              clipped(await snapshot.mask(testimony.map(describeTestimony).join("\n\n")), maxChars / 4),
            ),
          }),
        subject.inBase && message("joined_base"),
        subject.outside && message("outside_finding"),
      ]
        .flatMap((section) => (section ? `${section}\n\n` : []))
        .join(""),
    }),
    surroundings: (room) =>
      showSurroundings(
        snapshot,
        [
          ...others.map(({ path }) => ({ path, line: 1 })),
          ...(citation ? [{ ...citation, ...shownLines(citation) }] : []),
        ],
        room,
      ),
    read: (reply) => checkRuling(context, reply, pushes, citation),
  };
}

/** A short briefing that the judge has had as a reviewer, with all of the cited file's diff. It holds no finding. */
function cachedBriefing(judge: Model, { citation, briefings = [] }: RulingSubject): Briefing | undefined {
  return briefings.find(
    ({ model, group }) =>
      model === judge.id &&
      groupTokens(group) <= judge.contextTokens * SHARED_DIFF_SHARE &&
      groupTokens(group) <= MAX_SHARED_DIFF_TOKENS &&
      group.some(({ file, partial }) => file.path === citation?.path && !partial),
  );
}

async function ownBriefing(
  { snapshot, plan }: Context,
  judge: Model,
  citation: Citation | undefined,
  maxChars: number,
): Promise<string> {
  const file = citation && snapshot.changed(citation.path);
  const files = citation ? (file ? [file] : []) : plan.files;
  const diff = (await showDiffs(snapshot, files, maxChars)) || message("no_diff");
  const paths = citation ? [citation.path] : files.map(({ path }) => path);
  return briefing(snapshot, plan, judge, paths, file ? `${message("one_diff")}\n\n${diff}` : diff);
}

export function describeSubject(
  { title, body, severity, suggestion, rule, citation: at }: RulingSubject,
  maxChars: number,
): string {
  const fields = [
    `Title: ${title}`,
    severity && `Severity: ${severity}`,
    at &&
      `Place: ${showPath(at.path)}, lines ${shownLines(at).line} to ${shownLines(at).endLine} at ${at.side}${at.commit ? " of an earlier commit" : ""}`,
    at?.quote && `Quote:\n${clipped((at.indent ?? "") + at.quote, maxChars)}`,
    `Body:\n${clipped(body, maxChars)}`,
    rule && `Rule that it breaks, from ${showPath(rule.path)}:\n${rule.quote}`,
    suggestion && `Suggestion, in place of those whole lines:\n${suggestion}`,
  ];
  return fields.filter(Boolean).join("\n\n");
}

function listClaims(claims: readonly MergedClaim[], maxChars: number): string {
  return claims.map((claim, at) => `${at + 1}. Line ${claim.line}: ${clipped(textOf(claim), maxChars)}`).join("\n\n");
}

function withQuotes(reasoning: string, evidence: readonly Citation[]): string {
  return [reasoning, ...evidence.map((each) => `${showPath(fileOf(each))}:\n${each.quote}`)].join("\n\n");
}

/** The last ruling, and the edits since. A rebase brings the base's too, so those in the ruling's own files come first. */
async function describeEarlier(
  snapshot: Snapshot,
  { head, audit, files }: NonNullable<RulingSubject["earlier"]>,
  maxChars: number,
): Promise<string> {
  const pushed = await snapshot.since(head);
  const rank = ({ path, basePath }: ChangedFile): number =>
    files.includes(path) || files.includes(basePath) ? 0 : snapshot.changed(path) ? 1 : 2;
  const evidence = audit?.evidence.filter(({ path }) => !snapshot.hides(path)) ?? [];
  // Its words can repeat code that is hidden by now.
  const isShown = audit && evidence.length === audit.evidence.length;
  return prompt("ruling-earlier", {
    ruling: isShown ? fenced(clipped(withQuotes(audit.reasoning, evidence), maxChars / 4)) : message("no_ruling"),
    changes: pushed
      ? (await showDiffs(
          pushed,
          pushed.files.toSorted((a, b) => rank(a) - rank(b)),
          maxChars,
        )) || message("no_changes")
      : message("no_commit"),
  });
}

/** Whether the briefing has the whole function around the cited lines. */
async function isShownIn({ group }: Briefing, snapshot: Snapshot, citation: Citation): Promise<boolean> {
  const { side, path, commit } = citation;
  const content = side === "head" && !commit ? await snapshot.read(side, path) : undefined;
  if (content?.kind !== "text") return false;
  const { line, endLine } = shownLines(citation);
  const shown = linesShownIn(group.find(({ file }) => file.path === path)?.text ?? "");
  const around = { start: line - EXCERPT_LINES, end: endLine + EXCERPT_LINES };
  const { start, end } = enclosingBlock(content.lines, line, MAX_FUNCTION_LINES) ?? around;
  return content.lines.every((_, at) => at + 1 < start || at + 1 > Math.max(end, endLine) || shown.has(at + 1));
}

/** Marked as in the diff, which may have been cut off before these lines. Code that is gone is shown as it was. */
export async function excerpt(snapshot: Snapshot, citation: Citation): Promise<string> {
  const { side, path, basePath, commit } = citation;
  const { line, endLine } = shownLines(citation);
  const around = { start: line - EXCERPT_LINES, end: endLine + EXCERPT_LINES };
  const file = side === "head" && !commit ? snapshot.changed(path) : undefined;
  const diff = file && (await snapshot.diff(file));
  const marked = diff ? diffRows(diff, [around]) : [];
  const at = marked.findIndex((row) => linesShownIn(row).has(line));
  if (at >= 0) return marked.slice(Math.max(0, at - EXCERPT_LINES), at + around.end - line + 1).join("\n");
  const content = await (commit
    ? (await snapshot.since(commit))?.read("base", basePath ?? path)
    : snapshot.read(side, path));
  return numberedRange(textLines(content), around).join("\n");
}

async function checkRuling(
  context: Context,
  reply: string,
  pushes: readonly Snapshot[],
  citation: Citation | undefined,
): Promise<Reading<CheckedRuling>> {
  const { snapshot } = context;
  const reading = readRulingAnswer(reply);
  if (reading.objection) return { objection: reading.objection };
  const { evidence, suggestion, instead } = reading.answer;
  const located = suggestion && citation && !citation.commit && (await locate(snapshot, citation, "finding"));
  const claim = instead && (await checkFinding(context, instead));
  const answer = {
    ...reading.answer,
    evidence: await checkEvidence(snapshot, evidence, pushes),
    suggestion: located ? fitSuggestion(suggestion, (citation.indent ?? "") + citation.quote, located) : undefined,
    instead: claim?.cited ? claim : undefined,
  };
  return answer.evidence.length > 0 || answer.ruling === "unresolved"
    ? { answer }
    : uncited(answer, reading.answer.evidence);
}
