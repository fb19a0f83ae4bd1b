import type { Side } from "../repo/diff.js";
import type { CredentialPlace } from "../repo/masked-files.js";
import type { Inconclusive } from "../sandbox/sandbox.js";
import type { FailureKind } from "./failures.js";

export const SEVERITIES = ["P0", "P1", "P2", "P3"] as const;
export const RULINGS = ["confirmed", "clarified", "unresolved", "immaterial", "refuted"] as const;

export type Severity = (typeof SEVERITIES)[number];
export type Ruling = (typeof RULINGS)[number];
export type Status = "confirmed" | "unresolved" | "unaudited" | "immaterial" | "refuted" | "rejected";
export type State = "open" | "fixed" | "dismissed" | "deferred";
export type Verdict = "blocking" | "minor" | "incomplete" | "clean";

/** Code at a place. Except in a `rejected` finding, `quote` is the repository's text and not the model's. */
export interface Citation {
  path: string;
  /** The file's earlier name, when the citation is on the base side of a rename. */
  basePath?: string;
  side: Side;
  line: number;
  endLine: number;
  quote: string;
  /** In a notebook, `quote` is a cell's code, and these are its lines among the cells as models see them. */
  cell?: { number: number; line: number; endLine: number };
  /** The white space before the first quoted line. */
  indent?: string;
  /** The earlier commit that has this code, when a push has changed it since. */
  commit?: string;
  /** For evidence in a dependency: its `name@version`. `path` is then a file of that package. */
  package?: string;
}

export interface Audit {
  model: string;
  ruling: Ruling;
  independent: boolean;
  reasoning: string;
  evidence: Citation[];
  /** What the judge ruled without valid evidence; `ruling` is then `unresolved`. */
  unsupportedRuling?: Ruling;
  /** It is not independent because its own sweep had also found the defect, blind to the panel. */
  foundBlind?: boolean;
  /** The severity before the judge corrected it. */
  proposedSeverity?: Severity;
  /** Whose reply in the finding's thread led to this ruling, which withdrew it. */
  disputedBy?: string;
  /** The entries of the repository's memory that the judge was shown. */
  testimony?: number[];
}

/** Puts `replacement` in place of `quote`, which the file has exactly once. */
export interface ProofEdit {
  path: string;
  quote: string;
  replacement: string;
}

/** What came of writing a test for a finding. Every outcome in it is from a run of our own. */
export interface Proof {
  status: "proven" | "not_reproduced" | "inconclusive";
  /** Why it is `inconclusive`. */
  reason?:
    | Inconclusive
    | "untestable"
    | "always_fails"
    | "flaky"
    | "not_accepted"
    | "model_failed"
    | "no_sandbox"
    | "internal";
  errorKind?: FailureKind;
  /** The head at which the test was written, and the latest at which it had this outcome. */
  writtenAt: string;
  head: string;
  /** That is no longer the head. */
  stale?: boolean;
  /** The later head at which the test passed, and so showed the finding to be fixed. */
  passedAt?: string;
  /** Who wrote the test, and what it said of it. */
  model?: string;
  reasoning?: string;
  /** Absent from the state in a comment, which has no room for it. */
  test?: { path: string; content: string };
  command?: string;
  /** The assertion that failed, or what else went wrong. */
  failure?: string;
  /** The end of the output at `head`. */
  output?: string;
  passes?: "edits" | "base";
  /** Only if the test was seen to pass with them. */
  edits?: ProofEdit[];
  /** The lock files that differ from those whose dependencies the test ran with. */
  uninstalled?: string[];
  judge?: Pick<Audit, "model" | "independent" | "reasoning">;
  /** Of the writer and the judge. */
  usage: Usage;
  durationMs: number;
}

/** A written rule, in the words of the trusted commit. */
export interface CitedRule {
  path: string;
  /** Absent for a rule in a YAML file. */
  line?: number;
  quote: string;
}

/** A claim that was merged into a finding as being about the same defect. */
export type MergedClaim = Pick<Finding, "line" | "endLine" | "severity" | "title" | "body">;

export interface Finding extends Citation {
  id: string;
  /** What people call it on its pull request. Given once it stands, and never reused. */
  number?: number;
  severity: Severity;
  title: string;
  body: string;
  /** Replaces the lines from `line` to `endLine`. Present only when the judge approved it. */
  suggestion?: string;
  /** The rule that it breaks. */
  rule?: CitedRule;
  /** What else was said of it, in other words than its own. */
  claims?: MergedClaim[];
  models: string[];
  sweep: boolean;
  lenses: string[];
  /** Which of the `reviews` raised it. */
  raisedBy: { model: string; lens: string }[];
  status: Status;
  state: State;
  preExisting: boolean;
  audit?: Audit;
  proof?: Proof;
  /** It is `rejected` for a missing or invalid field, and not for its quote. */
  malformed?: boolean;
  /** It is `rejected` for quoting a rule that the trusted commit does not have for its file. */
  unknownRule?: boolean;
  /** Why a ruling that is due has failed. An upheld finding is then `unaudited`. */
  auditError?: FailureKind;
  /** The head at which it was first raised, or came back. */
  firstSeen: string;
  /** The head at which it was found to be `fixed`. */
  fixedIn?: string;
  /** Who dismissed or deferred it. */
  decision?: { by: string; reason: string };
  /** It is about this issue, which the pull request says that it closes. */
  issue?: number;
}

export interface Criterion {
  /** Absent for one from the description. */
  issue?: number;
  text: string;
  status: "met" | "unmet" | "unclear";
  reasoning: string;
  evidence: Citation[];
}

/** Whether the change does what its description and the issues that it closes say. */
export interface Intent {
  /** A hash of what was compared. */
  key: string;
  model: string;
  criteria: Criterion[];
  /** Issues that it closes, but that could not or may not be read. */
  unread: string[];
  errorKind?: FailureKind;
}

/** What the change does, and where to start reading, in the words of the sweep's model. No judge has checked it. */
export interface Overview {
  text: string;
  model: string;
  /** The head at which it was written. */
  head: string;
  /** The change has been edited since. */
  stale?: boolean;
}

export interface Usage {
  calls: number;
  promptTokens: number;
  /** The part of `promptTokens` that providers served from their caches. */
  cachedTokens: number;
  completionTokens: number;
  /** US dollars; null when some model's price is unknown. */
  cost: number | null;
  /** Some provider gave no counts, so they were estimated from the text. */
  estimated: boolean;
}

/** How one model's conversations on one task went. */
export interface Run {
  model: string;
  status: "done" | "failed";
  /** What the model says that it checked. */
  summary: string;
  /** One of a fixed list of messages, never a provider's own words. */
  error?: string;
  errorKind?: FailureKind;
  /** The fallback model, where it stood in. */
  answeredBy?: string;
  /** Reviewable files that this run did not finish. */
  unreviewed: string[];
  durationMs: number;
  usage: Usage;
}

export interface LensReview extends Run {
  lens: string;
  verdict: Verdict;
}

export interface ModelReview {
  model: string;
  verdict: Verdict;
  durationMs: number;
  usage: Usage;
}

export type SkipKind =
  | "withheld"
  | "ignored"
  | "generated"
  | "vendored"
  | "lock"
  | "data"
  | "binary"
  | "submodule"
  | "untracked"
  /** A local review was asked for other files. */
  | "unselected"
  /** No line of it changed, so there is nothing to read. */
  | "unchanged";

export interface Skipped {
  path: string;
  /** Absent where `incomplete` is set. */
  kind?: SkipKind;
  reason: string;
  /** Leaving this file out makes the review incomplete. */
  incomplete: boolean;
}

export interface AuditReport {
  /** Null when no audit took place. */
  position: "agrees" | "partly agrees" | "disagrees" | null;
  confidence: "high" | "medium" | "low";
  confidenceReason: string;
  /** The sweeper and the judges. */
  models: string[];
  /** What they opened with their tools, beyond the diff. */
  filesRead: string[];
  /** The ids of the standing findings, most urgent first. */
  priorities: string[];
}

export interface LensInfo {
  name: string;
  title: string;
  emoji: string;
}

export interface Report {
  version: 1;
  /** The merge base. */
  base: string;
  head: string;
  /** `head` is a snapshot of the working tree, and is in no repository. */
  uncommitted: boolean;
  verdict: Verdict;
  complete: boolean;
  /** The gaps that the first line must name, such as "no security review". */
  shortfalls: string[];
  lenses: LensInfo[];
  models: ModelReview[];
  reviews: LensReview[];
  sweep?: Run;
  overview?: Overview;
  findings: Finding[];
  audit: AuditReport;
  intent?: Intent;
  /** A hash of the policy, lenses, guidance and models. */
  setup: string;
  /** An earlier, completely reviewed head. The panel saw only what has changed since. */
  since?: string;
  /** The only lenses that were run. The others' results are from an earlier review of the same diff. */
  only?: string[];
  /** The files that were put before the panel. */
  files: string[];
  skipped: Skipped[];
  /** Where the change adds a credential. Found by code, and not by a model. */
  credentials?: CredentialPlace[];
  /** Tests are still being written. Only in a pull request's state. */
  proving?: boolean;
  /** Decisions that a reader should know of, such as what was done to stay within budget. */
  notes: string[];
  usage: Usage;
  durationMs: number;
}
