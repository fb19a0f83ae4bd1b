import { existsSync } from "node:fs";
import { cp, readdir, realpath } from "node:fs/promises";
import { devNull } from "node:os";
import path from "node:path";
import { UsageError } from "../util/errors.js";
import { askGit, type Env, GitError, type GitOptions, git } from "./git.js";
import { ObjectStore } from "./objects.js";
import type { Source } from "./source.js";

export interface LocalRange {
  repo?: string;
  base?: string;
  head?: string;
  /** The index in place of the working tree, and of the change only the files that are staged. */
  staged?: boolean;
  untracked?: boolean;
  /** Git's pathspecs. Only these files of the change are reviewed. */
  paths?: readonly string[];
}

export interface LocalSource extends Source {
  trustedName: string;
  name: BranchName;
  /** The files whose version in the working tree is not the one at head, if head is the branch that is checked out. */
  workLeftOut(): Promise<string[]>;
}

/** What tells one branch from another over time: its repository, and two refs, or commits where they are no refs. */
export interface BranchName {
  repo: string;
  head: string;
  base: string;
}

const REMOTE_DEFAULTS = ["origin/HEAD", "origin/main", "origin/master"];
const LOCAL_DEFAULTS = ["main", "master", "trunk"];
const DEFAULTS = [...REMOTE_DEFAULTS, ...LOCAL_DEFAULTS];
/** A hook that calls Crosscheck exports these for its own repository, which need not be the reviewed one. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)$/;
const PATHSPEC_MODE = /^GIT_\w+_PATHSPECS$/;
const READ_ONLY: Env = { GIT_NO_REPLACE_OBJECTS: "1", GIT_OPTIONAL_LOCKS: "0" };
/** The user's clean filters still run: without them, git-crypt's plain text or LFS's whole files would be sent. */
const SNAPSHOT_CONFIG = [
  `core.hooksPath=${devNull}`,
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  "i18n.commitEncoding=UTF-8",
].flatMap((setting) => ["-c", setting]);
const SNAPSHOT_IDENTITY: Env = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Crosscheck"],
    [`GIT_${role}_EMAIL`, "crosscheck@localhost"],
    [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

const UNTRACKED = ["ls-files", "-z", "--others", "--exclude-standard", "--full-name", "--", ":/"];

/** By the names that were asked for. */
type Commits = ReadonlyMap<string, string>;

type Work = Pick<Source, "head" | "uncommitted" | "untracked">;

interface Layout {
  /** Its top folder. */
  workTree?: string;
  shallow: boolean;
  objectFormat: string;
  objectsDir: string;
  indexFile: string;
}

/** Opens a range of a repository on this machine. Without `head`, uncommitted work is part of it. */
export async function openLocal(range: LocalRange): Promise<LocalSource> {
  const repo = localGit(range.repo ?? ".");
  const layout = await readLayout(repo);
  // A clone made with --no-checkout has no index, and its files are not deleted.
  const withWork = range.head === undefined && layout.workTree !== undefined && existsSync(layout.indexFile);
  if ((range.staged || range.untracked) && !withWork) {
    throw new UsageError(
      "--staged and --untracked need a working tree, and cannot be combined with a commit to review.",
    );
  }
  const refs = [range.head ?? "HEAD", range.base, withWork ? "MERGE_HEAD" : undefined];
  const commits = await findCommits([...refs, ...DEFAULTS], repo);
  const tip = resolved(range.head ?? "HEAD", "--head", commits);
  const named = range.base === undefined ? undefined : resolved(range.base, "--base", commits);
  const defaults = defaultBranchesIn(commits);
  const [trustedName, trusted] = [range.base ?? defaults[0]?.name, named ?? defaults[0]?.commit];
  if (!trustedName || !trusted) {
    throw new UsageError(`Cannot tell the default branch (tried ${DEFAULTS.join(", ")}). Pass --base.`);
  }
  // Commits on the local default branch can be the very change under review.
  const branches = defaults.filter(({ commit }) => commit !== trusted && commit !== tip);
  // During a merge the working tree already holds the other side, which is not this branch's change.
  const merging = withWork ? commits.get("MERGE_HEAD") : undefined;
  const base = await askGit(["merge-base", trusted, tip, ...(merging ? [merging] : [])], repo);
  if (!base) {
    const fix = layout.shallow ? "This clone is shallow: run `git fetch --unshallow`." : "Pass another --base.";
    throw new UsageError(`${range.base ?? "The default branch"} and ${range.head ?? "HEAD"} share no history. ${fix}`);
  }

  const others = [base, ...branches.map(({ commit }) => commit)];
  await downloadMissingBlobs(tip, [trusted, ...others], layout, repo);
  const store = await ObjectStore.open(layout.objectsDir, layout.objectFormat);
  store.preload(trusted, withWork ? others : [...others, tip]);
  try {
    const [text, name] = await Promise.all([
      describeCommits(base, tip, repo),
      nameBranch({ ...range, base: trustedName }, { layout, commits }),
    ]);
    const onStore = { ...repo, env: { ...repo.env, GIT_OBJECT_DIRECTORY: store.objectsDir } };
    const work: Work = withWork ? await snapshotWork(tip, range, layout, store, onStore) : { head: tip };
    const selects = await readSelection(range, { base, tip, head: work.head }, onStore);
    const workLeftOut = async (): Promise<string[]> => {
      if (withWork && !range.staged) return [...(work.untracked ?? [])];
      if (!layout.workTree || (await findCommit("HEAD", repo)) !== tip) return [];
      const top = { ...onStore, cwd: layout.workTree };
      const differing = ["diff-index", "-z", "--name-only", "--ignore-submodules", work.head, "--"];
      return (await Promise.all([differing, UNTRACKED].map((args) => names(args, top)))).flat();
    };
    const { workTree } = layout;
    return { store, base, trusted, trustedName, branches, workTree, ...text, ...work, selects, name, workLeftOut };
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Runs git in the user's own repository, to read it. */
export function localGit(dir: string): GitOptions & { cwd: string } {
  const inherited = Object.entries(process.env).filter(([name]) => !LOCATION.test(name) && !PATHSPEC_MODE.test(name));
  return { cwd: path.resolve(dir), env: { ...Object.fromEntries(inherited), ...READ_ONLY } };
}

export async function readLayout(repo: GitOptions & { cwd: string }): Promise<Layout> {
  if (!existsSync(repo.cwd)) throw new UsageError(`The folder ${repo.cwd} does not exist. Check --repo.`);
  const questions = ["--is-inside-work-tree", "--is-shallow-repository", "--show-object-format"];
  const paths = ["--path-format=absolute", "--git-path", "objects", "--git-path", "index", "--show-cdup"];
  try {
    const answers = await git(["rev-parse", ...questions, ...paths], repo);
    const [inside, shallow, objectFormat = "", objectsDir = "", indexFile = "", up = ""] = answers.split("\n");
    const workTree = inside === "true" ? path.resolve(await realpath(repo.cwd), up) : undefined;
    return { workTree, shallow: shallow === "true", objectFormat, objectsDir, indexFile };
  } catch (error) {
    const cause = error instanceof GitError ? error.stderr.trim() : "not a git repository";
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot open a git repository at ${repo.cwd} (${cause}). Run inside one, or pass --repo.`);
  }
}

/** Asks one process about them all. A name that is no commit's is left out. */
async function findCommits(refs: readonly (string | undefined)[], repo: GitOptions): Promise<Commits> {
  const asked = refs.filter((ref): ref is string => ref !== undefined && !/[\0\n]/.test(ref));
  const input = asked.map((ref) => `${ref}^{commit}\n`).join("");
  const ask = git(["cat-file", "--batch-check=%(objectname)"], { ...repo, input });
  const rows = await ask.then(
    (answers) => answers.split("\n"),
    // Some names make git give up, such as `@{upstream}` on a branch that has none.
    () => Promise.all(asked.map((ref) => findCommit(ref, repo))),
  );
  return new Map(asked.map((ref, at) => [ref, rows[at] ?? ""] as const).filter(([, commit]) => /^\w+$/.test(commit)));
}

export function findCommit(ref: string, repo: GitOptions): Promise<string | undefined> {
  return askGit(["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`], repo).catch(
    () => undefined,
  );
}

function resolved(ref: string, flag: string, commits: Commits): string {
  const commit = commits.get(ref);
  if (commit) return commit;
  if (ref === "HEAD") throw new UsageError("The current branch has no commits yet. Commit once, or pass --head.");
  throw new UsageError(`${flag} ${ref} names no commit in this repository. Check the spelling, or fetch it first.`);
}

/** The remote's and the local one, as far as there are any. */
export async function findDefaultBranches(repo: GitOptions): Promise<{ name: string; commit: string }[]> {
  return defaultBranchesIn(await findCommits(DEFAULTS, repo));
}

function defaultBranchesIn(commits: Commits): { name: string; commit: string }[] {
  return [REMOTE_DEFAULTS, LOCAL_DEFAULTS].flatMap((names) => {
    const name = names.find((each) => commits.has(each));
    return name ? { name, commit: resolved(name, "--base", commits) } : [];
  });
}

/** Commit messages stand in for a pull request's title and description. */
async function describeCommits(
  base: string,
  tip: string,
  repo: GitOptions,
): Promise<Pick<Source, "title" | "description">> {
  const log = await git(["rev-list", "--max-count=30", "--encoding=UTF-8", "--format=%B", `${base}..${tip}`], repo);
  const messages = log.split(/^commit \w{40,}\n/m).slice(1);
  const [title = "", ...rest] = messages.reverse().join("").trim().split("\n");
  return { title, description: rest.join("\n").trim() };
}

export async function nameBranch(range: LocalRange, known?: { layout: Layout; commits: Commits }): Promise<BranchName> {
  const repo = localGit(range.repo ?? ".");
  const { objectsDir, indexFile } = known?.layout ?? (await readLayout(repo));
  const commits = known?.commits ?? (await findCommits([range.head ?? "HEAD", range.base], repo));
  const refOf = async (name: string, flag: string): Promise<string> => {
    if (commits.get(name) === name) return name;
    const question = ["rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", name];
    const ref = await askGit(question, repo).catch(() => undefined);
    return ref?.startsWith("refs/") ? ref : resolved(name, flag, commits);
  };
  const [head, base] = await Promise.all([
    refOf(range.head ?? "HEAD", "--head"),
    range.base === undefined ? "" : refOf(range.base, "--base"),
  ]);
  // Worktrees share their branches, but several can be detached at one commit, each with work of its own.
  return { repo: await realpath(head.startsWith("refs/") ? objectsDir : path.dirname(indexFile)), head, base };
}

async function names(args: readonly string[], options: GitOptions): Promise<string[]> {
  return (await git([...SNAPSHOT_CONFIG, ...args], options)).split("\0").filter(Boolean);
}

async function readSelection(
  { staged, paths = [] }: LocalRange,
  { base, tip, head }: Record<"base" | "tip" | "head", string>,
  repo: GitOptions,
): Promise<Source["selects"]> {
  const between = (from: string, to: string, ...only: string[]): Promise<string[]> =>
    names(["diff-tree", "-r", "-z", "--name-only", from, to, "--", ...only], repo);
  const lists = staged ? [new Set(await between(tip, head, ":/"))] : [];
  if (paths.length > 0) {
    const nothing = await emptyTree(repo);
    const matches = await Promise.all([base, head].map((commit) => between(nothing, commit, ...paths))).catch(
      (error: unknown) => {
        throw error instanceof GitError ? new UsageError(`Git refuses these paths (${error.stderr.trim()}).`) : error;
      },
    );
    if (matches.flat().length === 0) {
      throw new UsageError(`No file that git knows matches ${paths.join(", ")}. For a new file, pass --untracked.`);
    }
    lists.push(new Set(matches.flat()));
  }
  return lists.length > 0 ? (file) => lists.every((list) => list.has(file)) : undefined;
}

async function emptyTree(repo: GitOptions): Promise<string> {
  return (await git(["hash-object", "-t", "tree", "--stdin"], repo)).trim();
}

/** For `git commit -a` and its kin, git gives its hooks another index than the usual one. */
async function stagingIndex({ indexFile }: Layout): Promise<string> {
  const named = process.env.GIT_INDEX_FILE && (await realpath(process.env.GIT_INDEX_FILE).catch(() => ""));
  return named && path.dirname(named) === path.dirname(await realpath(indexFile)) ? named : indexFile;
}

/** Commits the working tree, or the index, into the store's own folder. The user's index and objects stay as they are. */
async function snapshotWork(
  tip: string,
  { staged, untracked: withUntracked }: LocalRange,
  layout: Layout,
  store: ObjectStore,
  repo: GitOptions,
): Promise<Work> {
  const index = path.join(store.scratchDir, "work-index");
  const env = { ...repo.env, ...SNAPSHOT_IDENTITY, GIT_INDEX_FILE: index };
  const run = (...args: string[]): Promise<string> => git([...SNAPSHOT_CONFIG, ...args], { ...repo, env });
  // The index's own time stamp tells git which entries it must not trust.
  await cp(staged ? await stagingIndex(layout) : layout.indexFile, index, { preserveTimestamps: true });

  if (!staged) await run("add", withUntracked ? "--all" : "--update");
  else if (await run("ls-files", "--unmerged", "--", ":/")) {
    throw new UsageError("The index has unresolved conflicts. Resolve them, or leave out --staged.");
  }
  const [tree, committedTree, untracked] = await Promise.all([
    run("write-tree"),
    run("rev-parse", `${tip}^{tree}`),
    names(UNTRACKED, { ...repo, env }),
  ]);
  if (tree === committedTree) return { head: tip, untracked };
  const head = await run("commit-tree", "--no-gpg-sign", "-p", tip, "-m", "Uncommitted work", tree.trim());
  return { head: head.trim(), uncommitted: true, untracked };
}

/** A partial clone fetches blobs on demand, but only through its own configuration, which the store lacks. */
async function downloadMissingBlobs(
  tip: string,
  others: readonly string[],
  layout: Layout,
  repo: GitOptions,
): Promise<void> {
  const packs = await readdir(path.join(layout.objectsDir, "pack")).catch(() => []);
  if (!packs.some((name) => name.endsWith(".promisor"))) return;
  const objects = await git(["rev-list", "--objects", "--no-walk", "--missing=print", tip, ...others], repo);
  if (!/^\?/m.test(objects)) return;
  const nothing = await emptyTree(repo);
  try {
    // Counting lines makes git fetch every blob of a diff in one request.
    for (const from of new Set([nothing, ...others])) await git(["diff-tree", "-r", "--shortstat", from, tip], repo);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    throw new UsageError("This partial clone lacks files that git could not download. Check that `git fetch` works.");
  }
}
