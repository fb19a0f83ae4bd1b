import type { Generated, Kysely } from "kysely";
import type { State, Status } from "../review/report.js";

/** Times are milliseconds since 1970. JSON is kept as text, which both databases take as it is. */

/** Whose a row is. */
export interface Owner {
  /** The pull request. One job of each kind runs on it at a time. */
  lane: string;
  /** The repository, by which jobs are scheduled round-robin. */
  tenant: string;
  installation: string;
}

/** An unfinished job. With PostgreSQL, `jobs` is a view of BullMQ's table. */
export interface JobRow extends Owner {
  seq: Generated<number>;
  id: string;
  kind: "arrival" | "work";
  /** The head under review, if a newer one should cancel this job. */
  head: string | null;
  payload: string;
  created_at: number;
  run_at: number;
  /** Starts since it last made progress, not counting those that ended cleanly. */
  starts: number;
  failures: number;
  cancelled: number;
  /** Names the attempt that is running. */
  lease: string | null;
  /** 0 until its first attempt. */
  started: number;
}

interface PullRow extends Owner {
  ref: string;
  state: string;
  running: number;
  updated_at: number;
}

interface ConversationRow {
  job_id: string;
  key: string;
  outcome: string;
}

export interface RunRow extends Owner {
  id: string;
  /** `owner/name`. */
  repo: string;
  number: number;
  head: string;
  verdict: string;
  started_at: number;
  ended_at: number;
  report: string;
  timeline: string;
}

interface SpendRow {
  installation: string;
  /** Days since 1970, in UTC. */
  day: number;
  tokens: number;
  usd: number;
}

/** A repository that has had a job. A mirror whose repository has no row here is deleted. */
interface RepoRow {
  tenant: string;
  kind: JobRow["kind"];
  installation: string;
  /** Counts up over all repositories, so the lowest has gone longest without a turn. */
  turn: number;
  used_at: number;
}

/** When a periodic task last ran, by any process. */
interface MarkRow {
  name: string;
  at: number;
}

/** One entry of a repository's memory. */
export interface TestimonyRow {
  tenant: string;
  installation: string;
  number: number;
  /** The command or comment that it came from. */
  source: string;
  /** Empty once it is forgotten. */
  said: string;
}

/** The dashboard lists and adds up the tables below, since reading thousands of reports would be slow. */

export type RunOutcome =
  | "running"
  | "reviewed"
  | "answered"
  | "skipped"
  | "held"
  | "superseded"
  | "cancelled"
  | "interrupted"
  | "incomplete"
  | "capped"
  | "unposted"
  | "failed"
  | "lost"
  | "unreadable";

/** One attempt at a job, which the dashboard calls a run. A text that does not apply is empty. */
export interface AttemptRow extends Owner {
  id: string;
  /** The same for every attempt at one job, and the `run` in the logs. */
  run: string;
  /** Counts from 1. */
  attempt: number;
  job: string;
  /** `owner/name`. */
  repo: string;
  number: number;
  head: string;
  task: string;
  outcome: RunOutcome;
  /** The row of `runs` that it made or added to. */
  report: string;
  verdict: string;
  headline: string;
  cause: string;
  remedy: string;
  /** The error's own message. */
  detail: string;
  /** A JSON list of what went wrong on the way. */
  notes: string;
  waiting_for: string;
  /** 1 if its job was not tried again. */
  given_up: number;
  started_at: number;
  /** While it runs, and if it is lost, its latest heartbeat. */
  ended_at: number;
  /** How long the job's earlier attempts ran. */
  earlier_ms: number;
}

export const USAGE_SUMS = [
  "calls",
  "prompt_tokens",
  "cached_tokens",
  "completion_tokens",
  "estimated",
  "usd",
  "unpriced_tokens",
] as const;
export const CHARGE_SUMS = [...USAGE_SUMS, "tokens", "assumed_usd"] as const;

export type UsageSums = Record<(typeof USAGE_SUMS)[number], number>;

/**
 * `tokens` and `usd` are what the caps count, with the reservations of requests that have not ended. `unpriced_tokens`
 * and `assumed_usd` are the part of them that has no known price. The others are of the requests that have ended.
 */
export type ChargeSums = Record<(typeof CHARGE_SUMS)[number], number>;

/** What one attempt spent on one model in one day. An installation's rows for a day add up to its row in `spend`. */
export interface ChargeRow extends ChargeSums {
  attempt: string;
  day: number;
  /** Empty where it is not known, as `tenant` and `repo` are. */
  model: string;
  installation: string;
  tenant: string;
  /** In lower case, as in the tables below. */
  repo: string;
  number: number;
}

/** A row of the scoreboard. `lens` is empty for a model as a whole. */
export interface Scored {
  role: "panel" | "sweep";
  model: string;
  lens: string;
}

/** One model's review through one lens, or its sweep. */
export interface ReviewRow extends Scored, UsageSums {
  run: string;
  repo: string;
  at: number;
  result: "done" | "failed" | "replaced";
  /** In steps, so that there are few distinct values to count. */
  ms: number;
}

/** A finding that is credited to one row of the scoreboard. Each also has a row with no `model`, to count it once. */
export interface CreditRow extends Scored {
  lane: string;
  finding: string;
  /** Who was asked. `model` is who answered. */
  seat: string;
  /** The run that first had it, and when that and the latest one ended. */
  run: string;
  repo: string;
  at: number;
  latest_at: number;
  first_seen: string;
  status: Status;
  state: State;
  proven: number;
  self_checked: number;
  alone: number;
}

export interface Tables {
  jobs: JobRow;
  pulls: PullRow;
  conversations: ConversationRow;
  runs: RunRow;
  spend: SpendRow;
  repos: RepoRow;
  marks: MarkRow;
  testimony: TestimonyRow;
  attempts: AttemptRow;
  charges: ChargeRow;
  reviews: ReviewRow;
  credits: CreditRow;
}

export type Database = Kysely<Tables>;
