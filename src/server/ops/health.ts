import { Registry } from "prom-client";
import { isDiskFull } from "../../repo/mirror/cache.js";
import type { Backlog } from "../../store/jobs.js";
import { within } from "../../util/waiting.js";
import type { Handler } from "../hosts.js";
import type { JobThread } from "../job-thread.js";
import type { Resources } from "../resources.js";

const STORE_ANSWERS_WITHIN_MS = 2000;

export type Phase = "starting" | "running" | "draining";

/** Serves /healthz, /readyz and /metrics. */
export function healthHandler(
  { settings, store, metrics }: Resources,
  runtime: { phase: Phase; thread?: JobThread },
): Handler {
  const backlog = (): Promise<Backlog[] | undefined> =>
    within(STORE_ANSWERS_WITHIN_MS, store.jobs.backlog()).catch(() => undefined);

  return async (request, response) => {
    const answer = (status: number, body: string, type = "text/plain"): true => {
      response.writeHead(status, { "content-type": type, "cache-control": "no-store" }).end(body);
      return true;
    };
    if (request.method !== "GET" && request.method !== "HEAD") return false;
    const { phase, thread } = runtime;
    switch (request.url?.split("?")[0]) {
      // Restarting this process would not bring the database back, so liveness does not ask it.
      case "/healthz":
        return thread?.isStuck() ? answer(503, "the jobs' thread does not answer\n") : answer(200, "ok\n");
      case "/readyz":
        if (phase !== "running") return answer(503, `${phase}\n`);
        if (await isDiskFull(settings.dataDir)) return answer(503, "the data folder's disk is too full\n");
        return (await backlog()) ? answer(200, "ready\n") : answer(503, "the database does not answer\n");
      case "/metrics": {
        const parts = [await metrics.ofServer(await backlog()), await (thread?.metrics() ?? metrics.ofJobs())];
        return answer(200, parts.join("\n"), Registry.PROMETHEUS_CONTENT_TYPE);
      }
      default:
        return false;
    }
  };
}
