import { existsSync } from "node:fs";
import path from "node:path";
import { git } from "../repo/git.js";
import { findCommit, localGit, openLocal } from "../repo/local.js";
import { Mirror } from "../repo/mirror/mirror.js";
import type { Source } from "../repo/source.js";
import { messageOf, UsageError } from "../util/errors.js";
import { hashOf } from "../util/hash.js";
import type { Case } from "./cases.js";

const URL_FORM = /^(\w+:\/\/|[\w.-]+@[\w.-]+:)/;
const OWNER_AND_NAME = /^\w[\w-]*\/[\w.-]+$/;
const FULL_SHA = /^[0-9a-f]{40}$/;

export interface Folders {
  /** Relative paths start here. */
  cases: string;
  /** The user's own clones, which are only read. */
  repos?: string;
  mirrors: string;
}

export function findRepository(repo: string, folders: Folders): { dir: string } | { url: string } {
  const dir = [...clonesOf(repo, folders.repos), path.resolve(folders.cases, repo)].find(isRepository);
  if (dir) return { dir };
  if (URL_FORM.test(repo)) return { url: repo };
  if (OWNER_AND_NAME.test(repo)) return { url: `https://github.com/${repo.replace(/\.git$/, "")}.git` };
  throw new UsageError(`There is no git repository at ${path.resolve(folders.cases, repo)}. Check the case's "repo".`);
}

function clonesOf(repo: string, dir: string | undefined): string[] {
  if (dir === undefined) return [];
  const [name = "", owner = ""] = repo
    .replace(/(\.git)?\/*$/, "")
    .split(/[/:]/)
    .reverse();
  const layouts = [`${owner}/${name}`, `${owner}+${name}`, `${owner}+${name}/repo`, name];
  return layouts.flatMap((layout) => [path.join(dir, layout), path.join(dir, `${layout}.git`)]);
}

/** Asking git would also accept any folder inside some other repository. */
function isRepository(dir: string): boolean {
  const has = (name: string): boolean => existsSync(path.join(dir, name));
  return has(".git") || (has("HEAD") && has("objects"));
}

/** Whoever opens a case closes its `store`. */
export async function openCase(labelled: Case, folders: Folders, signal: AbortSignal): Promise<Source> {
  const found = findRepository(labelled.repo, folders);
  if ("url" in found)
    return fetchCase(labelled, found.url, path.join(folders.mirrors, `${hashOf(found.url)}.git`), signal);
  const { base, head, fixedBy } = labelled;
  const source = await openLocal({ repo: found.dir, base, head }).catch((error: unknown) => {
    // Here they are a case's fields, and not flags.
    throw new Error(`${found.dir}: ${messageOf(error).replace(/--(base|head|repo)\b/g, '"$1"')}`);
  });
  return fixedBy ? trustingMergeBase(source, found.dir) : source;
}

/** Guidance comes from the merge base, since `base` can have moved on. Of later commits only `never_send` counts. */
async function trustingMergeBase(source: Source, dir: string): Promise<Source> {
  const today = await findCommit("HEAD", localGit(dir));
  const later = [
    { name: "the case's base", commit: source.trusted },
    ...(today ? [{ name: "HEAD", commit: today }] : []),
  ].filter(({ commit }) => commit !== source.base);
  return { ...source, trusted: source.base, branches: [...(source.branches ?? []), ...later] };
}

async function fetchCase(labelled: Case, url: string, dir: string, signal: AbortSignal): Promise<Source> {
  const { head } = labelled;
  const fixes = labelled.fixedBy ?? [];
  const isOneCommit = labelled.base === `${head}^`;
  const commits = [...(isOneCommit ? [] : [labelled.base]), head, ...fixes];
  if (!commits.every((commit) => FULL_SHA.test(commit)))
    throw new UsageError('For a repository that is fetched, "base", "head" and "fixedBy" must be full commit SHAs.');
  const mirror = new Mirror(dir, { url, token: async () => undefined }, signal);
  await mirror.fetchCommits(commits);
  const store = await mirror.open();
  try {
    const { base, ...text } = isOneCommit
      ? await readCommit(head, store)
      : { base: labelled.base, title: "", description: "" };
    await mirror.fetchCommits([base]);
    // The fixes have the newest `never_send` that is known of a repository with no history.
    const branches = fixes.map((commit) => ({ name: commit, commit }));
    return { store, base, head, trusted: base, branches, ...text };
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** In a shallow repository, only the raw object names a commit's parent. */
async function readCommit(
  commit: string,
  store: Source["store"],
): Promise<Pick<Source, "base" | "title" | "description">> {
  const raw = await git(["cat-file", "commit", commit], store.options);
  const [header = "", title = "", ...rest] = raw.split("\n\n");
  const base = /^parent (\w+)$/m.exec(header)?.[1];
  if (!base) throw new UsageError(`${commit} has no parent.`);
  return { base, title: title.trim(), description: rest.join("\n\n").trim() };
}

/** A fix, as a change of its own. */
export function fixOf(labelled: Case, commit: string): Case {
  return { ...labelled, base: `${commit}^`, head: commit, issues: [], comments: [] };
}
