import type { Trigger } from "../config/policy.js";
import type { MergeGroup, PullAddress } from "../forge/forge.js";
import type { PrState } from "../review/state.js";
import type { Command } from "./commands/grammar.js";

/** Jobs are stored data, and may be run by a later release: add only optional keys. */

export interface PullRef extends PullAddress {
  forge: "github" | "gitea";
  /** Who pays: a GitHub installation, or on Gitea the repository's owner. */
  installation: string;
  repoId: number;
}

export type PullAction = Trigger | "edited" | "retargeted" | "unlabeled" | "closed";

export interface CommentRef {
  id: number;
  inline: boolean;
}

/** A webhook's event. It is handled at once, even while a review of the same pull request is running. */
export type Arrival =
  | { type: "change"; action: PullAction; head: string; before?: string; label?: string }
  | { type: "comment"; comment: CommentRef; author: string; body: string }
  | { type: "rerun"; delivery: string; author: string }
  | { type: "merge-group"; group: MergeGroup }
  /** A thread was resolved, or opened again. */
  | { type: "threads" };

export interface PullEvent {
  number: number;
  arrival: Arrival;
}

export type Retry = NonNullable<PrState["retry"]>;

/** Work on a pull request, of which one piece runs at a time. */
export type Work =
  | { type: "review"; action: PullAction; head: string; label?: string }
  | { type: "command"; key: string; command: Command; author: string; head: string; comment?: CommentRef }
  /** Goes on with a review that ended incomplete. */
  | ({ type: "retry"; head: string } & Retry)
  /** Says that a pushed head's review is about to start. */
  | { type: "wait"; head: string }
  /** Ends whatever an interrupted review left unfinished. */
  | { type: "settle" }
  /** Acts on the threads that have been resolved. */
  | { type: "resolutions" };

export type Job = (Arrival | Work) & { pull: PullRef };

export function isArrival(job: Arrival | Work): job is Arrival {
  return ["change", "comment", "rerun", "merge-group", "threads"].includes(job.type);
}

/** The head whose review this is, if a newer head should cancel it. */
export function reviewedHead(work: Work): string | undefined {
  if (work.type === "command") return ["review", "prove"].includes(work.command.name) ? work.head : undefined;
  return work.type === "review" || work.type === "retry" ? work.head : undefined;
}

export function repoKey({ forge, repoId }: Pick<PullRef, "forge" | "repoId">): string {
  return `${forge}/${repoId}`;
}

/** By id, since a repository can be renamed. */
export function pullKey(pull: PullRef): string {
  return `${repoKey(pull)}#${pull.number}`;
}

/** The reason with which a review is aborted when its head is replaced, or its pull request closed. */
export class Superseded extends Error {
  override name = "Superseded";
}
