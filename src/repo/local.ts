import { existsSync } from "node:fs";
import { cp, readdir } from "node:fs/promises";
import { devNull } from "node:os";
import path from "node:path";
import { UsageError } from "../errors.js";
import { askGit, type Env, GitError, type GitOptions, git } from "./git.js";
import { ObjectStore } from "./objects.js";
import type { Source } from "./source.js";

export interface LocalRange {
  repo?: string;
  base?: string;
  head?: string;
}

const DEFAULT_BRANCHES = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk"];
/** A hook that calls Crosscheck exports these for its own repository, which need not be the reviewed one. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)$/;
const NO_HOOKS = ["-c", `core.hooksPath=${devNull}`, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"];
const SNAPSHOT_IDENTITY: Env = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Crosscheck"],
    [`GIT_${role}_EMAIL`, "crosscheck@localhost"],
    [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

interface Layout {
  bare: boolean;
  shallow: boolean;
  objectFormat: string;
  objectsDir: string;
  indexFile: string;
}

/** Opens a range of a repository on this machine. Without `head`, uncommitted work is part of it. */
export async function openLocal(range: LocalRange): Promise<Source> {
  const cwd = path.resolve(range.repo ?? ".");
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION.test(name)));
  const repo = { cwd, env };
  const layout = await readLayout(repo);
  const [tip, trusted] = await Promise.all([
    resolve(range.head ?? "HEAD", "--head", repo),
    range.base === undefined ? defaultBranch(repo) : resolve(range.base, "--base", repo),
  ]);
  const base = await askGit(["merge-base", trusted, tip], repo);
  if (!base) {
    const fix = layout.shallow ? "This clone is shallow: run `git fetch --unshallow`." : "Pass another --base.";
    throw new UsageError(`${range.base ?? "The default branch"} and ${range.head ?? "HEAD"} share no history. ${fix}`);
  }

  const store = await ObjectStore.open(layout.objectsDir, layout.objectFormat);
  try {
    const [text, work] = await Promise.all([
      describeCommits(base, tip, repo),
      range.head === undefined && !layout.bare ? snapshotWork(tip, layout, store, repo) : { head: tip },
      downloadMissingBlobs([base, trusted, tip], layout, repo),
    ]);
    return { store, base, trusted, ...text, ...work };
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function readLayout(repo: GitOptions & { cwd: string }): Promise<Layout> {
  if (!existsSync(repo.cwd)) throw new UsageError(`The folder ${repo.cwd} does not exist. Check --repo.`);
  const questions = ["--is-bare-repository", "--is-shallow-repository", "--show-object-format"];
  const paths = ["--path-format=absolute", "--git-path", "objects", "--git-path", "index"];
  try {
    const answers = await git(["rev-parse", ...questions, ...paths], repo);
    const [bare, shallow, objectFormat = "", objectsDir = "", indexFile = ""] = answers.split("\n");
    return { bare: bare === "true", shallow: shallow === "true", objectFormat, objectsDir, indexFile };
  } catch (error) {
    const cause = error instanceof GitError ? error.stderr.trim() : "not a git repository";
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot open a git repository at ${repo.cwd} (${cause}). Run inside one, or pass --repo.`);
  }
}

function findCommit(ref: string, repo: GitOptions): Promise<string | undefined> {
  return askGit(["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`], repo).catch(
    () => undefined,
  );
}

async function resolve(ref: string, flag: string, repo: GitOptions): Promise<string> {
  const commit = await findCommit(ref, repo);
  if (commit && /^\w+$/.test(commit)) return commit;
  if (ref === "HEAD") throw new UsageError("The current branch has no commits yet. Commit once, or pass --head.");
  throw new UsageError(`${flag} ${ref} names no commit in this repository. Check the spelling, or fetch it first.`);
}

async function defaultBranch(repo: GitOptions): Promise<string> {
  for (const name of DEFAULT_BRANCHES) {
    const commit = await findCommit(name, repo);
    if (commit) return commit;
  }
  throw new UsageError(`Cannot tell the default branch (tried ${DEFAULT_BRANCHES.join(", ")}). Pass --base.`);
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

/** Commits the working tree into the store's own folder, leaving the user's index and objects as they are. */
async function snapshotWork(
  tip: string,
  layout: Layout,
  store: ObjectStore,
  repo: GitOptions,
): Promise<Pick<Source, "head" | "uncommitted" | "untracked">> {
  const index = path.join(store.scratchDir, "work-index");
  const env = { ...repo.env, ...SNAPSHOT_IDENTITY, GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: store.objectsDir };
  const run = (...args: string[]): Promise<string> => git([...NO_HOOKS, ...args], { ...repo, env });
  // The index's own time stamp tells git which entries it must not trust.
  if (existsSync(layout.indexFile)) await cp(layout.indexFile, index, { preserveTimestamps: true });
  else await run("read-tree", tip);

  await run("add", "--update");
  const [tree, committedTree, others] = await Promise.all([
    run("write-tree"),
    run("rev-parse", `${tip}^{tree}`),
    run("ls-files", "-z", "--others", "--exclude-standard", "--full-name", "--", ":/"),
  ]);
  const untracked = others.split("\0").filter(Boolean);
  if (tree === committedTree) return { head: tip, untracked };
  const head = await run("commit-tree", "--no-gpg-sign", "-p", tip, "-m", "Uncommitted work", tree.trim());
  return { head: head.trim(), uncommitted: true, untracked };
}

/** A partial clone fetches blobs on demand, but only through its own configuration, which the store lacks. */
async function downloadMissingBlobs(commits: readonly string[], layout: Layout, repo: GitOptions): Promise<void> {
  const packs = await readdir(path.join(layout.objectsDir, "pack")).catch(() => []);
  if (!packs.some((name) => name.endsWith(".promisor"))) return;
  const emptyTree = (await git(["hash-object", "-t", "tree", "--stdin"], repo)).trim();
  for (const commit of new Set(commits)) await git(["diff-tree", "-r", "--shortstat", emptyTree, commit], repo);
}
