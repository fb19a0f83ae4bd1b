import path from "node:path";
import { lensName } from "../config/lenses.js";
import { type Policy, type PolicyFile, parsePolicy } from "../config/policy.js";
import { isPolicyFile, readPolicyFile } from "../config/policy-file.js";
import { TrustedFiles } from "../config/trusted.js";
import { type Forge, ForgeError, type PullRequest } from "../forge/forge.js";
import type { Env } from "../repo/git.js";
import { type LocalRange, openLocal } from "../repo/local.js";
import type { Source } from "../repo/source.js";
import type { Request } from "../review/plan.js";
import type { Report } from "../review/report.js";
import { unique } from "../util/collections.js";
import { UsageError } from "../util/errors.js";
import { hashOf } from "../util/hash.js";
import { listed } from "../util/words.js";
import { type Branch, openBranch } from "./branch/branch.js";
import type { Prepared } from "./prepare.js";
import { whyNoProofs } from "./prover.js";
import type { Reviewer, RunOptions } from "./reviewer.js";

export interface Target extends LocalRange {
  /** A pull request's URL, in place of a local range. */
  pullRequest?: string;
  /** A policy file on this machine, in place of the repository's. */
  policy?: string;
  /** The user vouches for the change: its code may run though it is a fork's, and its lock files may be installed. */
  prove?: boolean;
  /** Only these lenses. */
  lenses?: readonly string[];
  /** Go on from the last review of this branch, and keep this one for the next. */
  remember?: boolean;
  afresh?: boolean;
}

export interface OpenPull {
  forge: Forge;
  pull: PullRequest;
  mirrorDir: string;
}

export interface Opened extends Prepared {
  policy: Policy;
  hosted?: OpenPull;
  /** Says that the change holds a policy which is not in force yet. */
  policyPending?: string;
  branch?: Branch;
  staged?: boolean;
}

interface Access {
  reviewer: Reviewer;
  env: Env;
  signal: AbortSignal;
  warn?(text: string): void;
}

/** Opens what the user named and plans its review, for the length of `use`. */
export async function withTarget<T>(target: Target, access: Access, use: (opened: Opened) => Promise<T>): Promise<T> {
  if (target.pullRequest !== undefined) return withPullRequest(target, access, use);
  const { reviewer, signal, warn = () => {} } = access;
  const source = await openLocal(target);
  let branch: Branch | undefined;
  try {
    const files = await TrustedFiles.open(source.store, source.trusted);
    const policy = await choosePolicy(target, access, await files.policyFile());
    const request = requestFor(target, files.lensNames());
    const { afresh = false, remember } = target;
    const narrow = Boolean(source.selects ?? request.only);
    branch = remember ? await openBranch(source, reviewer, { afresh, narrow, signal, warn }) : undefined;
    const prepared = await reviewer.prepare(withBaseNeverSend(source, target), policy, request);
    const edited = [...prepared.snapshot.files.map((file) => file.path), ...(source.untracked ?? [])].find(
      isPolicyFile,
    );
    const policyPending =
      (target.policy ? undefined : edited) &&
      `${edited} is changed here, and only its \`never_send\` counts yet. The policy in force is the one at ${source.trustedName}.`;
    return await use({ ...prepared, policy, policyPending, branch, staged: target.staged });
  } finally {
    await Promise.all([source.store.close(), branch?.close()]);
  }
}

/** Adds to `shortfalls` what a narrower review leaves out. Files that it leaves out are among the skipped. */
export async function reviewTarget(opened: Opened, reviewer: Reviewer, options: RunOptions): Promise<Report> {
  const report = await (opened.branch ? opened.branch.review(opened, options) : reviewer.run(opened, options));
  const { only } = opened.plan.request;
  const limits = [
    ...(opened.staged ? ["only staged work"] : []),
    ...(only ? [`only the ${listed(only)} ${only.length > 1 ? "lenses" : "lens"}`] : []),
  ];
  return { ...report, shortfalls: [...report.shortfalls, ...limits] };
}

/** The repository's `never_send` counts under any policy. */
function withBaseNeverSend(source: Source, { policy }: Target): Source {
  const { branches = [], trusted } = source;
  return policy === undefined ? source : { ...source, branches: [...branches, { name: "the base", commit: trusted }] };
}

function requestFor({ prove, lenses = [] }: Target, known: readonly string[], fromFork = false): Request {
  const only = unique(lenses.map(lensName));
  const unknown = only.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new UsageError(`--lens names \`${unknown}\`, which is no lens. Use ${known.join(", ")}.`);
  const runs = prove ? "setup" : fromFork ? undefined : "code";
  return { afresh: false, only: only.length > 0 ? only : undefined, runs };
}

async function choosePolicy(
  { policy: name, prove }: Target,
  { reviewer }: Access,
  own: PolicyFile | undefined,
): Promise<Policy> {
  const policy = parsePolicy(name === undefined ? own : await readPolicyFile(name));
  const obstacle = prove && whyNoProofs(reviewer.settings, policy);
  if (obstacle) throw new UsageError(`Nothing can be proven. ${obstacle}`);
  return policy;
}

export async function openPull(
  { pullRequest = "", repo, base, head, staged, untracked, paths }: Target,
  { env, reviewer }: Access,
  willPost: boolean,
): Promise<OpenPull> {
  if ((repo ?? base ?? head) || staged || untracked || paths?.length)
    throw new UsageError(
      "A pull request's URL cannot be combined with --repo, --base, --head, --staged, --untracked or paths.",
    );
  const gitea = (await import("../forge/gitea/token.js")).openGiteaUrl(pullRequest, env, willPost);
  const forge = gitea ?? (await import("../forge/github/token.js")).openWithToken(pullRequest, env, willPost);
  try {
    const pull = await forge.pull();
    return {
      forge,
      pull,
      mirrorDir: path.join(reviewer.settings.dataDir, "cli-mirrors", `${hashOf(pull.cloneUrl)}.git`),
    };
  } catch (error) {
    if (!(error instanceof ForgeError) || error.ambiguous) throw error;
    throw new UsageError(
      `Cannot read ${pullRequest} (HTTP ${error.status}). Check the URL, and that ${gitea ? "GITEA" : "GITHUB"}_TOKEN is set and may read that repository.`,
    );
  }
}

async function withPullRequest<T>(target: Target, access: Access, use: (opened: Opened) => Promise<T>): Promise<T> {
  const hosted = await openPull(target, access, false);
  const [{ checkOut }, { withLinkedIssues }] = await Promise.all([
    import("./checkout.js"),
    import("./linked-issues.js"),
  ]);
  const checkout = await checkOut(hosted.forge, hosted.pull, hosted.mirrorDir, access.signal, access.reviewer.settings);
  try {
    const policy = await choosePolicy(target, access, checkout.policyFile);
    const prepared = await access.reviewer.prepare(
      withBaseNeverSend(await checkout.source(), target),
      policy,
      requestFor(target, checkout.lensNames, hosted.pull.fromFork),
    );
    return await use({ ...(await withLinkedIssues({ ...hosted, policy }, prepared)), policy, hosted });
  } finally {
    await checkout.close();
  }
}
