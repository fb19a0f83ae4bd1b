import type { LockChange } from "../packages/changes.js";
import type { ChangedFile } from "../repo/diff.js";
import type { CredentialPlace } from "../repo/masked-files.js";
import type { Prover } from "./proof/runner.js";
import type { LensInfo, Skipped } from "./report.js";
import type { Pricing, Spend } from "./usage.js";

/** What the engine knows of a model. Addresses and keys stay with whoever runs the conversations. */
export interface Model {
  id: string;
  family: string;
  contextTokens: number;
  price: Pricing;
  /** It is billed at a price that we do not know, so the caps assume one. */
  priceAssumed: boolean;
  fallback?: Model;
}

export interface Lens extends LensInfo {
  instructions: string;
  /** Its reviewers also look for breaches of the guidance. */
  checksRules?: boolean;
}

/** Rules from one file of the trusted commit. */
export interface Guidance {
  file: string;
  /** Where `text` starts, if its lines are the file's own. */
  line?: number;
  /** The paths that it covers, as globs. */
  scope: string;
  text: string;
  appliesTo(path: string): boolean;
}

/** Something that a maintainer has explained. It tells a judge where to look, and is no evidence. */
export interface Testimony {
  /** What people call it in its repository. Never reused. */
  number: number;
  text: string;
  by: string;
  /** Milliseconds since 1970. */
  at: number;
  /** The pull request and the comment in which it was said. */
  pull: number;
  url?: string;
  /** What it was said against. */
  finding?: { path: string; title: string };
}

/** Limits for one review. */
export interface Budget extends Spend {
  ms: number;
}

/** Everything about a review that is decided before any model is asked. */
export interface Plan {
  panel: readonly Model[];
  auditors: readonly Model[];
  lenses: readonly Lens[];
  /** The most specific first. */
  guidance: readonly Guidance[];
  title: string;
  description: string;
  uncommitted: boolean;
  /** The changed files to review. */
  files: readonly ChangedFile[];
  skipped: readonly Skipped[];
  locks: readonly LockChange[];
  credentials: readonly CredentialPlace[];
  submodules: readonly string[];
  notes: readonly string[];
  budget: Budget;
  /** A hash of the policy, lenses, guidance and models. An earlier review counts only under the same. */
  setup: string;
  linkedIssues?: LinkedIssues;
  testimony?: readonly Testimony[];
  request: Request;
  prover?: Prover;
}

/** What a pull request says that it does, beyond its description. */
export interface LinkedIssues {
  /** The issues that it says that it closes. */
  issues: { number: number; text: string }[];
  unread: string[];
  /** The code host would not say what they are. */
  failed?: boolean;
  /** It goes into a branch where merging closes no issue. */
  closesNone?: boolean;
}

export interface Request {
  /** Ask the models again, whatever they have said before. */
  afresh: boolean;
  /** Whoever asks may not dismiss a finding, so asking again must not make a ruling milder either. */
  keepRulings?: boolean;
  /** Only these lenses, if the others have already seen this head. */
  lenses?: readonly string[];
  /** These lenses in place of the policy's, and no sweep. */
  only?: readonly string[];
  /** What may run in the sandbox: the change's `code`, or if a maintainer asks its `setup` too. By default nothing. */
  runs?: "code" | "setup";
}

/** The auditors and then the panel, each followed by its fallback. No model is listed twice. */
export function everyModel({ auditors, panel }: Pick<Plan, "auditors" | "panel">): Model[] {
  const models = [...auditors, ...panel].flatMap((model) => (model.fallback ? [model, model.fallback] : [model]));
  return models.filter((model, index) => models.findIndex(({ id }) => id === model.id) === index);
}
