import { type Arrival, type PullRef, repoKey } from "../pull/jobs.js";
import { Masker } from "../secrets/mask.js";
import { forget } from "../store/retention.js";
import { STORE_WITHIN_MS, within } from "../util/waiting.js";
import { describeError } from "./ops/logs.js";
import type { Resources } from "./resources.js";
import { installationKey, newJob } from "./stored-jobs.js";

/** Where webhooks go. */
export interface WebhookSink {
  /** Resolves once the job is stored, so that a webhook is never answered for a job that could be lost. */
  receive(id: string, job: Arrival & { pull: PullRef }): Promise<void>;
  allows(owner: string): boolean;
  /** Ends the jobs of an installation, or of some of its repositories, and deletes what is kept of them. */
  forget(owner: Pick<PullRef, "forge" | "installation">, repoIds?: readonly number[]): Promise<void>;
}

export function webhookSink({ settings, store, log, metrics }: Resources): WebhookSink {
  const { allowedOwners, secrets } = settings;
  const masker = new Masker(secrets);
  const allows = (owner: string): boolean => {
    if (allowedOwners?.includes(owner.toLowerCase()) ?? true) return true;
    metrics.webhooks.inc({ result: "not_allowed" });
    log.info({ owner }, "Ignored an owner that is not in CROSSCHECK_ALLOWED_OWNERS");
    return false;
  };
  const write = async (writing: Promise<void>, about: object): Promise<void> => {
    try {
      await within(STORE_WITHIN_MS, writing);
      metrics.webhooks.inc({ result: "stored" });
    } catch (error) {
      metrics.webhooks.inc({ result: "failed" });
      log.error({ ...about, cause: describeError(error, secrets) }, "A webhook could not be stored");
      // This goes into the answer, so it names no cause.
      throw new Error("The webhook could not be stored");
    }
  };
  return {
    allows,
    receive: async (id, job) => {
      if (!allows(job.pull.owner)) return;
      const masked = job.type === "comment" ? { ...job, body: await masker.text(job.body) } : job;
      await write(store.queue.add(newJob(id, masked)), { delivery: id });
    },
    forget: async (owner, repoIds) => {
      const installation = installationKey(owner);
      const tenants = repoIds?.map((repoId) => repoKey({ ...owner, repoId }));
      await write(forget(store, installation, tenants), { installation });
      log.info({ installation, repositories: repoIds }, "Deleted what was kept");
    },
  };
}
