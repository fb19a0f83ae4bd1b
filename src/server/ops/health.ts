import { Registry } from "prom-client";
import { isDiskFull } from "../../repo/mirror-cache.js";
import type { Backlog, Jobs } from "../../store/jobs.js";
import { within } from "../../util/waiting.js";
import type { Handler } from "../host.js";
import type { Metrics } from "./metrics.js";

const STORE_ANSWERS_WITHIN_MS = 2000;

export interface HealthOptions {
  jobs: Jobs;
  metrics: Metrics;
  dataDir: string;
  phase(): "starting" | "running" | "draining";
  isStuck?(): boolean;
}

/** Serves /healthz, /readyz and /metrics. */
export function healthHandler({ jobs, metrics, dataDir, phase, isStuck }: HealthOptions): Handler {
  const backlog = (): Promise<Backlog[] | undefined> =>
    within(STORE_ANSWERS_WITHIN_MS, jobs.backlog()).catch(() => undefined);

  return async (request, response) => {
    const answer = (status: number, body: string, type = "text/plain"): true => {
      response.writeHead(status, { "content-type": type, "cache-control": "no-store" }).end(body);
      return true;
    };
    if (request.method !== "GET" && request.method !== "HEAD") return false;
    switch (request.url?.split("?")[0]) {
      // Restarting this process would not bring the database back, so liveness does not ask it.
      case "/healthz":
        return isStuck?.() ? answer(503, "the jobs' thread does not answer\n") : answer(200, "ok\n");
      case "/readyz":
        if (phase() !== "running") return answer(503, `${phase()}\n`);
        if (await isDiskFull(dataDir)) return answer(503, "the data folder's disk is too full\n");
        return (await backlog()) ? answer(200, "ready\n") : answer(503, "the database does not answer\n");
      case "/metrics":
        return answer(200, await metrics.render(await backlog()), Registry.PROMETHEUS_CONTENT_TYPE);
      default:
        return false;
    }
  };
}
