import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CI_APP } from "./app.js";
import { git, tryGit } from "./git.js";
import { GitObjects, type NewCommit } from "./objects.js";
import { FakePull, type PullOptions } from "./pull.js";
import { type CheckRun, type CommitStatus, type Issue, nextId, now, queuedCheckRun, user } from "./records.js";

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
  readonly installationId: number;
  readonly owner: string;
  readonly name: string;
  readonly private: boolean;
  readonly defaultBranch: string;
  readonly origin: string;
  readonly url: string;
  readonly cloneUrl: string;
  readonly bareDir: string;
  readonly objects: GitObjects;
  readonly issues: Issue[] = [];
  readonly statuses: CommitStatus[] = [];
  readonly pulls: FakePull[] = [];
  readonly checkRuns: CheckRun[] = [];
  readonly #source: string;
  readonly #roles = new Map<string, Role>();
  /** Branches of forks, and branches that hold a commit which the source lacks. */
  readonly #unsynced = new Set<string>();
  readonly #refs = new Map<string, string>();

  constructor(origin: string, storage: string, installationId: number, options: RepoOptions) {
    this.installationId = installationId;
    this.owner = options.owner;
    this.name = options.name;
    this.private = options.private ?? false;
    this.defaultBranch = options.defaultBranch ?? "main";
    this.origin = origin;
    this.url = `${origin}/${this.owner}/${this.name}`;
    this.cloneUrl = `${this.url}.git`;
    this.bareDir = path.join(storage, `${this.id}.git`);
    this.objects = new GitObjects(this.bareDir);
    this.#source = path.resolve(options.dir);
    const config = BARE_CONFIG.flatMap((setting) => ["--config", setting]);
    git(storage, "clone", "--bare", "--no-local", "--template=", ...config, this.#source, this.bareDir);
    this.git("symbolic-ref", "HEAD", `refs/heads/${this.defaultBranch}`);
  }

  /** Copies the branches again. A pull request's head moves only with its `push()`. */
  sync() {
    const excluded = [...this.#unsynced].map((branch) => `^refs/heads/${branch}`);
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
    const { head, base = this.defaultBranch, sync = true } = options;
    if (head === base) throw new Error(`Commit the change on another branch than ${base}`);
    if (options.fork && !this.#unsynced.has(head)) {
      this.#unsynced.add(head);
      this.git("update-ref", "-d", `refs/heads/${head}`);
    }
    if (sync) this.sync();
    const pull = new FakePull(this, this.#nextNumber(), options);
    this.pulls.push(pull);
    return pull;
  }

  addIssue({ title, body, author = "reporter" }: { title: string; body?: string | null; author?: string }) {
    const number = this.#nextNumber();
    const issue: Issue = {
      id: nextId(),
      number,
      title,
      body: body || null,
      state: "open",
      user: user(author),
      html_url: `${this.url}/issues/${number}`,
      created_at: now(),
    };
    this.issues.push(issue);
    return issue;
  }

  addStatus(sha: string, fields: Pick<CommitStatus, "context" | "state"> & Partial<CommitStatus>) {
    this.#requireCommit(sha);
    const status: CommitStatus = {
      id: nextId(),
      description: null,
      target_url: null,
      created_at: now(),
      ...fields,
      sha,
    };
    this.statuses.push(status);
    return status;
  }

  /** A run of the repository's own CI, which belongs to another app. */
  addCheckRun(fields: Pick<CheckRun, "name" | "head_sha"> & Partial<CheckRun>) {
    this.#requireCommit(fields.head_sha);
    const { conclusion = null, status = conclusion ? "completed" : "queued" } = fields;
    const queued = queuedCheckRun(this.url, CI_APP, fields.name, fields.head_sha);
    const run: CheckRun = { ...queued, completed_at: conclusion && now(), ...fields, status, conclusion };
    this.checkRuns.push(run);
    return run;
  }

  /** Commits on top of a served branch and moves its open pull requests. The source repository is left alone. */
  commitOnBranch(branch: string, commit: NewCommit) {
    const sha = this.objects.writeCommit(commit);
    this.git("update-ref", `refs/heads/${branch}`, sha, commit.parent);
    this.#unsynced.add(branch);
    for (const pull of this.pulls) {
      if (pull.head === branch && !pull.fork && pull.state === "open") pull.moveHead(sha);
    }
    return sha;
  }

  /** Points each of `refs` at the source's `branch`. */
  copyBranch(branch: string, refs: string[]) {
    this.git("fetch", this.#source, ...refs.map((ref) => `+refs/heads/${branch}:${ref}`));
    if (refs.includes(`refs/heads/${branch}`)) this.#unsynced.delete(branch);
  }

  /** Writes the ref as a file, because starting git would be most of the cost of opening a pull request. */
  setPullRef(number: number, sha: string) {
    const ref = `refs/pull/${number}/head`;
    const file = path.join(this.bareDir, ref);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(`${file}.lock`, `${sha}\n`);
    renameSync(`${file}.lock`, file);
    this.#refs.delete(ref);
  }

  /** Runs git in the served repository. Change its refs only through this, or `resolve` will not notice. */
  git(...args: string[]) {
    this.#refs.clear();
    return git(this.bareDir, ...args);
  }

  /** The commit that a branch, tag or SHA names. Revision expressions such as `main~1` name nothing. */
  resolve(ref: string) {
    if (/[~^:]|@\{/.test(ref)) return undefined;
    const sha =
      this.#refs.get(ref) ?? tryGit(this.bareDir, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`);
    if (sha) this.#refs.set(ref, sha);
    return sha;
  }

  mergeBase(one: string, other: string) {
    return this.objects.mergeBase(this.#sha(one), this.#sha(other));
  }

  /** The commits that `head` has and `base` lacks, oldest first. */
  commitsBetween(base: string, head: string) {
    return this.objects.log(this.#sha(base), this.#sha(head)).map(({ sha }) => sha);
  }

  diff(fromSha: string, toSha: string) {
    return this.objects.diff(fromSha, toSha);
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

  #nextNumber() {
    return this.pulls.length + this.issues.length + 1;
  }

  #sha(ref: string) {
    return /^[0-9a-f]{40}$/.test(ref) ? ref : (this.resolve(ref) ?? ref);
  }

  #requireCommit(sha: string) {
    if (this.resolve(sha) !== sha) throw new Error(`The served repository has no commit ${sha}: push or sync first`);
  }
}
