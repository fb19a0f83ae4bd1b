import type { ObjectStore } from "./objects.js";

/** The commits of one review, and where to read them. Whoever opens it closes `store`. */
export interface Source {
  store: ObjectStore;
  /** The merge base. */
  base: string;
  head: string;
  /** The commit whose policy, lenses, guidance and attributes count. Never the pull request's own. */
  trusted: string;
  title: string;
  description: string;
  /** Head is a snapshot of the working tree, which exists only in `store`. */
  uncommitted?: boolean;
  untracked?: readonly string[];
}
