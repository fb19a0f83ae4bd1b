import { askGit, type GitOptions, git } from "../../repo/git.js";
import { findCommit, findDefaultBranches, localGit, readLayout } from "../../repo/local.js";
import { ObjectStore } from "../../repo/objects.js";
import { UsageError } from "../../util/errors.js";

export interface Clone {
  /** Its top folder. */
  dir: string;
  branch: { name: string; commit: string };
  store: ObjectStore;
}

/** Whoever opens a clone closes its `store`. */
export async function openClone(folder: string): Promise<Clone> {
  const repo = localGit(folder);
  const layout = await readLayout(repo);
  const dir = layout.workTree ?? (await git(["rev-parse", "--absolute-git-dir"], repo)).replace(/\r?\n$/, "");
  if (layout.shallow) {
    throw new UsageError(
      `${dir} is a shallow clone, so its fixes cannot be traced to earlier changes. Run \`git fetch --unshallow\`, ` +
        "or give actions/checkout `fetch-depth: 0`.",
    );
  }
  // A bare repository's HEAD is its default branch.
  const mainLine = layout.workTree === undefined ? undefined : await findMainLine(repo);
  const commit = mainLine?.commit ?? (await findCommit("HEAD", repo));
  if (!commit) throw new UsageError(`${dir} has no commits yet. Pass --repo with a repository that has a history.`);
  const store = await ObjectStore.open(layout.objectsDir, layout.objectFormat);
  return { dir, branch: { name: mainLine?.name ?? "HEAD", commit }, store };
}

/** Not the branch that is checked out: a bug that is fixed there has not escaped. */
async function findMainLine(repo: GitOptions): Promise<Clone["branch"] | undefined> {
  const [first, local] = await findDefaultBranches(repo);
  if (!first || !local) return first;
  const isAhead = (await askGit(["merge-base", "--is-ancestor", first.commit, local.commit], repo)) !== undefined;
  return isAhead ? local : first;
}

export function partialCloneError(): UsageError {
  return new UsageError(
    "This clone lacks many of the files of its history, as a partial clone does. " +
      "Clone the repository again without --filter, and pass that clone as --repo.",
  );
}
