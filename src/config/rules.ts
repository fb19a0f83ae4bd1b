import path from "node:path";
import { asUnreadable, MODE, type ObjectStore } from "../repo/objects.js";
import type { Tree } from "../repo/trees.js";
import type { Guidance } from "../review/plan.js";
import { compareText, remember, unique } from "../util/collections.js";
import { LimitError } from "../util/errors.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { eachInTurns, flatMapInTurns, ownTurn } from "../util/turns.js";
import { grouped } from "../util/words.js";
import { globProblem, matchGlobs, type PathFilter } from "./globs.js";
import type { Policy } from "./policy.js";
import { asRuleFile, RULE_FILE, type RuleFile, type Unused, type WrittenRule } from "./rule-formats.js";

/** Gathers a repository's written rules from a trusted commit. */

export interface Rules {
  /** The most specific first. */
  guidance: Guidance[];
  unused: (Unused & { file: string })[];
}

/** The paths that a rule covers. */
interface RuleScope extends Pick<Guidance, "scope" | "appliesTo"> {
  /** How specific it is: the number of literal path segments. */
  depth: number;
}

type Ranked = Guidance & RuleScope & { rank: number };

const MAX_IMPORTS = 200;
const HIDDEN: Unused = { reason: "it is never sent", broken: false };
const OVER_LIMIT = `the rules are over the limit of ${LIMITS.ruleFiles} files, ${formatBytes(LIMITS.ruleBytes)} or ${grouped(LIMITS.ruleGlobs)} globs`;

/** Reads the rules that cover any of `changed`, or without it all of them. No file of another tool makes it throw. */
export async function readRules(
  store: ObjectStore,
  commit: string,
  policy: Policy,
  hides: PathFilter,
  changed?: readonly string[],
): Promise<Rules> {
  const ruleTree = await store.tree(commit, RULE_FILE);
  const isRelevant = (covers: PathFilter): boolean => changed?.some(covers) ?? true;
  const indexOfChanged = new Map(unique(changed ?? []).map((file, at) => [file, at]));
  const found: Ranked[] = [];
  const unused: Rules["unused"] = [];
  const left = { files: LIMITS.ruleFiles, bytes: LIMITS.ruleBytes, globs: LIMITS.ruleGlobs };
  const refuse = (file: string, reason: string): undefined => void unused.push({ file, reason, broken: true });

  async function load(file: string, tree: Tree): Promise<string | undefined> {
    const entry = tree.get(file);
    if (!entry || hides(file)) return void unused.push({ file, ...HIDDEN });
    if (--left.files < 0 || left.bytes < 0) return refuse(file, OVER_LIMIT);
    const content = await store.read(entry).catch(asUnreadable);
    if (content.kind === "oversize") return refuse(file, `it is over the limit of ${formatBytes(LIMITS.fileBytes)}`);
    if (content.kind !== "text") return refuse(file, "it cannot be read as text");
    left.bytes -= content.bytes;
    const text = content.lines.join("\n");
    if (entry.mode !== MODE.symlink) return text;
    // A link is usually CLAUDE.md pointing at AGENTS.md, which is read under its own name.
    const target = path.posix.join(file, "..", text);
    const isRead = ruleTree.has(target) && asRuleFile(target)?.folder === asRuleFile(file)?.folder;
    return isRead ? undefined : refuse(file, "it is a link, and links are never followed");
  }

  /** Level by level, so that a file counts at its least depth, and once. */
  async function followImports(root: Ranked, folder: string): Promise<void> {
    const queue = [{ importer: root, depth: 1 }];
    const seen = new Set([root.file]);
    for (const { importer, depth } of queue) {
      for (const name of importsIn(importer.text)) {
        const tree = await store.tree(commit);
        const places = /^[/~]/.test(name) ? [] : [path.posix.dirname(importer.file), folder];
        const file = places.map((place) => path.posix.join(place, name)).find((each) => tree.has(each));
        if (file === undefined) {
          // Most words after an `@` are people and packages.
          if (/\.md$/i.test(name)) unused.push({ file: importer.file, ...missingImport(name, places.length > 0) });
        } else if (!seen.has(file)) {
          seen.add(file);
          const text =
            depth > LIMITS.importDepth
              ? refuse(file, `imports are followed ${LIMITS.importDepth} deep`)
              : await load(file, tree);
          if (!text) continue;
          const imported = { ...root, file, text, line: 1 };
          found.push(imported);
          queue.push({ importer: imported, depth: depth + 1 });
        }
      }
    }
  }

  async function add({ file, folder, format, rank }: RuleFile, { text, line, globs }: WrittenRule): Promise<void> {
    left.globs -= globs?.length ?? 0;
    const problem = globs && (left.globs < 0 ? OVER_LIMIT : globs.map(describeGlobProblem).find(Boolean));
    if (problem) return refuse(file, problem);
    const scope = await scopeOf(folder, globs, true, indexOfChanged).catch((error: unknown) =>
      error instanceof LimitError ? refuse(file, "its globs take too long to match") : Promise.reject(error),
    );
    if (!scope || !text.trim() || !isRelevant(scope.appliesTo)) return;
    const rule = { file, text, line, rank, ...scope };
    found.push(rule);
    if (format.imports) await followImports(rule, folder);
  }

  for (const { paths, text } of policy.instructions) {
    const rule = { file: policy.file, text, rank: -1, ...(await scopeOf("", paths, false, indexOfChanged)) };
    if (isRelevant(rule.appliesTo)) found.push(rule);
  }
  const files = await flatMapInTurns(ruleTree.keys(), (name) => {
    const source = asRuleFile(name);
    return source && isRelevant((file) => file.startsWith(source.folder)) ? source : [];
  });
  // The nearest first, so that a limit costs the most general.
  files.sort((a, b) => b.folder.length - a.folder.length || a.rank - b.rank);
  for (const source of files) {
    const text = await load(source.file, ruleTree);
    for (const each of text === undefined ? [] : source.format.read(text)) {
      if ("reason" in each) unused.push({ file: source.file, ...each });
      else await add(source, each);
    }
  }

  found.sort(
    (a, b) => b.depth - a.depth || a.rank - b.rank || a.text.length - b.text.length || compareText(a.file, b.file),
  );
  // Projects often keep one text under each tool's name.
  const firsts = new Map<string, Map<string, string>>();
  const guidance = found.flatMap(({ depth: _depth, rank: _rank, ...rule }) => {
    const byScope = remember(firsts, rule.text, () => new Map());
    const first = byScope.get(rule.scope);
    if (first === undefined) byScope.set(rule.scope, rule.file);
    else if (first !== rule.file) unused.push({ file: rule.file, reason: "another file says the same", broken: false });
    return first === undefined ? rule : [];
  });
  return { guidance, unused: [...new Map(unused.map((each) => [`${each.file}\0${each.reason}`, each])).values()] };
}

function describeGlobProblem(glob: string): string | undefined {
  const problem = globProblem(glob);
  return problem && `one of its globs ${problem}`;
}

function missingImport(name: string, inRepository: boolean): Unused {
  const reason = `its import of ${name.slice(0, 200)} ${inRepository ? "names no file" : "is outside the repository"}`;
  return { reason, broken: inRepository };
}

/** The paths in `indexOfChanged` are matched ahead, since every stage asks about each of them. */
async function scopeOf(
  folder: string,
  written: readonly string[] | undefined,
  shallowStar: boolean,
  indexOfChanged: ReadonlyMap<string, number>,
): Promise<RuleScope> {
  await ownTurn();
  const folderDepth = folder.split("/").length - 1;
  const isEverything = written?.every((glob) => /^(\*\*?|\*\*\/\*)$/.test(glob)) ?? true;
  if (!written || isEverything) {
    return { scope: `${folder}**`, depth: folderDepth, appliesTo: (file) => file.startsWith(folder) };
  }
  const globs = written[0]?.startsWith("!") ? ["**", ...written] : written;
  const matches = matchGlobs(globs, { shallowStar });
  // In a nested folder, people write globs from there or from the top.
  const fromTop = globs.some((glob) => glob.replace(/^!/, "").startsWith(folder));
  const covers: PathFilter = (file) => file.startsWith(folder) && matches(fromTop ? file : file.slice(folder.length));
  const answers = new Uint8Array(indexOfChanged.size);
  await eachInTurns(indexOfChanged, ([file, at]) => answers.fill(Number(covers(file)), at, at + 1));
  const literalSegments = (glob: string): number => glob.split("/").filter((name) => /^[^*]*[^*.]$/.test(name)).length;
  const fixed = Math.min(...globs.filter((glob) => !glob.startsWith("!")).map(literalSegments));
  return {
    scope: globs.join(", ") + (folder && ` in ${folder}`),
    // Any glob says more than its folder alone.
    depth: Math.max(folderDepth, (fromTop ? 0 : folderDepth) + fixed) + 0.5,
    appliesTo: (file) => Boolean(answers[indexOfChanged.get(file) ?? -1] ?? covers(file)),
  };
}

/** The words after an `@`, outside code and comments. */
function importsIn(markdown: string): string[] {
  const names: string[] = [];
  let closer: string | undefined;
  for (const line of markdown.split("\n")) {
    const start = line.trimStart();
    if (closer) {
      if (closer === "-->" ? line.includes(closer) : start.startsWith(closer)) closer = undefined;
      continue;
    }
    closer = /^(`{3,}(?=[^`]*$)|~{3,})/.exec(start.slice(0, 200))?.[0];
    if (start.startsWith("<!--") && !line.includes("-->")) closer = "-->";
    if (closer || start.startsWith("<!--")) continue;
    for (const [, name] of line.matchAll(/`[^`]*`|(?<![^\s(*_])@((?:\\ |[^\s#`]){1,300})/g)) {
      if (name) names.push(name.replaceAll("\\ ", " ").replace(/[.,;:!?)*_]{1,5}$/, ""));
    }
  }
  return unique(names.filter((name) => /[./]|^[A-Z]+$/.test(name))).slice(0, MAX_IMPORTS);
}
