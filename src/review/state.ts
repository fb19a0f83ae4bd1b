import { unique } from "../util/collections.js";
import type { Audit, Finding, Severity } from "./report.js";
import type { Draft } from "./verdict/conclude.js";

/** What Crosscheck remembers about one pull request. Stored data: add only optional keys, or migrate. */

/** The code that a ruling rests on. The ruling is due again when any of it changes. */
export interface Basis {
  /** The files that the judge cited or read. */
  files: string[];
  /** Hashes of their versions on each side. */
  head: string;
  base: string;
  /** A hash of all the code at head, since a fix can be anywhere. */
  code: string;
  /** The merge base, and a hash of what it has of the changed files. They decide what is pre-existing. */
  mergeBase: string;
  replaced: string;
}

/** What the next push needs to know of a finding, besides what a report says of it. */
export interface History {
  /** Absent while no ruling has succeeded. */
  basis?: Basis;
  /** The latest head at which it stood. Only a change since then can make it milder. */
  upheld?: {
    head: string;
    severity: Severity;
    preExisting?: boolean;
    /** Hashes of the functions around it and its evidence. */
    blocks?: string[];
    audit?: Audit;
    basis?: Basis;
  };
  /** Every file in which it has been placed or upheld. A fixed defect can come back in any of them. */
  seenIn?: string[];
  /** The merge base against which the change last wrote, or deleted, the cited lines. */
  introducedOn?: string;
  /** Hashes of the function around it: now, and when its thread was opened. */
  block?: string;
  raisedBlock?: string;
  /** Hashes of the functions that replies have cited against it, and that a judge has seen. */
  heard?: string[];
  /** Who resolved its thread. Each resolution is acted on once. */
  resolvedBy?: string;
  /** That resolution, and no command, is what dismissed it. */
  dismissedByResolving?: boolean;
}

export interface TrackedFinding extends Finding {
  history?: History;
}

/** A finding that may have no id or number yet. */
export type Unnumbered = Omit<TrackedFinding, "id"> & { id?: string };

/** Which version of one file has been reviewed, and how. */
export interface FileCoverage {
  /** A commit that has this version. */
  head: string;
  /** The file's blob at base, or "" for a new file. */
  base: string;
  /** Hashes of its edits, and of the guidance that applies to it. */
  patch: string;
  rules: string;
  /** The panel at the time. */
  models: string[];
  /** The lenses that some model finished, and the sweep, each with a hash of what it was. */
  passes: string[];
}

export type Coverage = Record<string, FileCoverage>;

/** Who reviewed what in one run. With the findings, it makes a report. */
export type ReviewRecord = Omit<Draft, "findings">;

/** The part of the state that one review hands to the next. */
export interface ReviewState {
  /** Every finding that has been raised, whatever became of it. */
  findings: TrackedFinding[];
  /** The highest number given to a finding. */
  numbered: number;
  coverage: Coverage;
  /** The latest review. */
  review?: ReviewRecord;
}

export type Reviewed = ReviewState & { review: ReviewRecord };

/** Why a head has no review. `text` is Markdown of our own. */
export interface Notice {
  /**
   * `waiting`: a review is about to start. `skipped`: the maintainers chose not to have one, so no gate fails.
   * `held`: it takes a command. `failed`: a review broke off.
   */
  kind: "waiting" | "skipped" | "held" | "failed";
  title: string;
  text: string;
}

/** A head is one commit, proposed to one branch. */
interface Head {
  head: string;
  /** Absent in some states of format 1. */
  baseBranch?: string;
}

/** The summary, the threads, the check and the labels all follow from this. */
export type HeadStatus = Head & ({ kind: "reviewing" } | { kind: "reviewed" } | Notice);

export interface PrState extends ReviewState {
  version: 2;
  /** Counts saves, to tell the newer of two copies. */
  revision: number;
  /** Of the newest head that we have seen. */
  status?: HeadStatus;
  /** The branch against which `review` was made. */
  baseBranch?: string;
  spent: { tokens: number; usd: number; unpriced: boolean };
  /** The latest commands that were carried out. */
  commands: string[];
  /** The pull request's own checks, when the latest review ended. */
  ci?: Record<"passed" | "failed" | "pending", number>;
  /** When the server goes on with the latest review, which ended incomplete, and for which time. */
  retry?: { at: number; count: number; lenses?: readonly string[] };
  /** A maintainer has let this fork's pull request be reviewed. */
  admitted?: boolean;
  pausedBy?: string;
  override?: Head & { by: string; reason: string };
  thumbsUp?: boolean;
}

export const EMPTY_STATE: PrState = {
  version: 2,
  revision: 0,
  findings: [],
  numbered: 0,
  coverage: {},
  spent: { tokens: 0, usd: 0, unpriced: false },
  commands: [],
};

export function isAbout<T extends Head>(record: T | undefined, pull: Required<Head>): record is T {
  return record?.head === pull.head && (record.baseBranch ?? pull.baseBranch) === pull.baseBranch;
}

/** The head whose check we have left running. */
export function runningHead({ status }: Pick<PrState, "status">): string | undefined {
  return status?.kind === "reviewing" || status?.kind === "waiting" ? status.head : undefined;
}

/** The commits that the next review compares with, the most needed first. It can do without any of them. */
export function earlierHeads({ review, findings, coverage }: PrState): string[] {
  const heads = [
    review?.head,
    ...findings.flatMap(({ history, commit, proof }) => [history?.upheld?.head, commit, proof?.head]),
    ...Object.values(coverage).map(({ head }) => head),
  ];
  return unique(heads.flatMap((head) => head ?? []));
}
