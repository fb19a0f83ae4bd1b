import { isArrival, type Job, type PullRef, pullKey, repoKey, reviewedHead } from "../pull/jobs.js";
import type { NewJob, StoredJob } from "../store/queue.js";
import type { Owner } from "../store/schema.js";
import { hashOf } from "../util/hash.js";

export function installationKey({ forge, installation }: Pick<PullRef, "forge" | "installation">): string {
  return `${forge}/${installation}`;
}

export function ownership(pull: PullRef): Owner {
  return { lane: pullKey(pull), tenant: repoKey(pull), installation: installationKey(pull) };
}

export function newJob(id: string, job: Job, delayMs = 0): NewJob {
  const row = { ...ownership(job.pull), id, payload: JSON.stringify(job), delayMs };
  return isArrival(job)
    ? { ...row, kind: "arrival", head: null }
    : { ...row, kind: "work", head: reviewedHead(job) ?? null };
}

/** The same for every attempt at one job. */
export function runId({ id, created_at }: Pick<StoredJob, "id" | "created_at">): string {
  return hashOf([id, created_at], 12);
}

export function taskOf(job: Job): string {
  if (isArrival(job)) return "Webhook";
  if (job.type === "command") return job.command.name === "reply" ? "Reply" : `/crosscheck ${job.command.name}`;
  if (job.type === "review") return job.action === "edited" ? "Check of an edit" : "Review";
  return job.type === "retry" ? "Retry of a review" : "Status update";
}
