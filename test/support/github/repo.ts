import path from "node:path";
import { type ChangedFile, changedFiles } from "./diff.js";
import { git, tryGit } from "./git.js";
import { FakePull, type PullOptions } from "./pull.js";
import { type CheckRun, nextId, user } from "./records.js";

export type Role = "admin" | "maintain" | "write" | "triage" | "read" | "none";

export interface RepoOptions {
  owner: string;
  name: string;
  /** The git repository whose branches are copied. */
  dir: string;
  private?: boolean;
  defaultBranch?: string;
}

const BARE_CONFIG = ["uploadpack.allowAnySHA1InWant=true", "uploadpack.allowFilter=true", "maintenance.auto=false"];

export class FakeRepo {
  readonly id = nextId();
  readonly owner: string;
  readonly name: string;
  readonly private: boolean;
  readonly defaultBranch: string;
  readonly origin: string;
  readonly url: string;
  readonly cloneUrl: string;
  readonly bareDir: string;
  readonly pulls: FakePull[] = [];
  readonly checkRuns: CheckRun[] = [];
  readonly #source: string;
  readonly #roles = new Map<string, Role>();
  readonly #forkBranches = new Set<string>();
  readonly #diffs = new Map<string, ChangedFile[]>();

  constructor(origin: string, storage: string, options: RepoOptions) {
    this.owner = options.owner;
    this.name = options.name;
    this.private = options.private ?? false;
    this.defaultBranch = options.defaultBranch ?? "main";
    this.origin = origin;
    this.url = `${origin}/${this.owner}/${this.name}`;
    this.cloneUrl = `${this.url}.git`;
    this.bareDir = path.join(storage, `${this.id}.git`);
    this.#source = path.resolve(options.dir);
    const config = BARE_CONFIG.flatMap((setting) => ["--config", setting]);
    git(storage, "clone", "--bare", "--no-local", "--template=", ...config, this.#source, this.bareDir);
    this.git("symbolic-ref", "HEAD", `refs/heads/${this.defaultBranch}`);
  }

  /** Copies the branches again. A pull request's head moves only with its `push()`. */
  sync() {
    const excluded = [...this.#forkBranches].map((branch) => `^refs/heads/${branch}`);
    this.git("fetch", "--prune", this.#source, "+refs/heads/*:refs/heads/*", ...excluded);
  }

  setPermission(login: string, role: Role) {
    this.#roles.set(login.toLowerCase(), role);
  }

  roleOf(login: string): Role {
    return this.#roles.get(login.toLowerCase()) ?? (this.private ? "none" : "read");
  }

  canWrite(login: string) {
    return ["admin", "maintain", "write"].includes(this.roleOf(login));
  }

  openPull(options: PullOptions) {
    const { head, base = this.defaultBranch } = options;
    if (head === base) throw new Error(`Commit the change on another branch than ${base}`);
    if (options.fork) {
      this.#forkBranches.add(head);
      this.git("update-ref", "-d", `refs/heads/${head}`);
    }
    this.sync();
    const pull = new FakePull(this, this.pulls.length + 1, options);
    this.pulls.push(pull);
    return pull;
  }

  /** Points each of `refs` at the source's `branch`. */
  copyBranch(branch: string, refs: string[]) {
    this.git("fetch", this.#source, ...refs.map((ref) => `+refs/heads/${branch}:${ref}`));
  }

  git(...args: string[]) {
    return git(this.bareDir, ...args);
  }

  /** The commit that a branch, tag or SHA names. Revision expressions such as `main~1` name nothing. */
  resolve(ref: string) {
    if (/[~^:]|@\{/.test(ref)) return undefined;
    return tryGit(this.bareDir, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`);
  }

  mergeBase(one: string, other: string) {
    return tryGit(this.bareDir, "merge-base", one, other);
  }

  /** The commits that `head` has and `base` lacks, oldest first. */
  commitsBetween(base: string, head: string) {
    return this.git("rev-list", "--reverse", `${base}..${head}`).split("\n").filter(Boolean);
  }

  diff(fromSha: string, toSha: string) {
    const key = `${fromSha} ${toSha}`;
    const files = this.#diffs.get(key) ?? changedFiles(this.bareDir, fromSha, toSha);
    this.#diffs.set(key, files);
    return files;
  }

  /** The repository as the API shows it, or the fork of it that belongs to `forkOwner`. */
  json(forkOwner?: string) {
    const fullName = `${forkOwner ?? this.owner}/${this.name}`;
    return {
      id: forkOwner ? this.id + user(forkOwner).id : this.id,
      name: this.name,
      full_name: fullName,
      owner: forkOwner ? user(forkOwner) : { ...user(this.owner), type: "Organization" as const },
      private: this.private,
      visibility: this.private ? "private" : "public",
      fork: forkOwner !== undefined,
      archived: false,
      default_branch: this.defaultBranch,
      url: `${this.origin}/api/v3/repos/${fullName}`,
      html_url: `${this.origin}/${fullName}`,
      clone_url: `${this.origin}/${fullName}.git`,
    };
  }
}
