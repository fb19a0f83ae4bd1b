import { createHash } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import type { Logger } from "probot";
import type { Settings } from "../../config/settings.js";
import type { Html } from "../../render/html/html.js";
import { openReadOnly } from "../../store/read-only.js";
import type { Database } from "../../store/schema.js";
import { UsageError } from "../../util/errors.js";
import { hasToken } from "../auth.js";
import type { Handler } from "../hosts.js";
import { describeError } from "../ops/logs.js";
import { jobsPage } from "./jobs-page.js";
import { messagePage } from "./layout.js";
import { memoryPage } from "./memory-page.js";
import { modelsPage } from "./models-page.js";
import { overviewPage } from "./overview-page.js";
import { runsPage } from "./run-list.js";
import { runPage } from "./run-page.js";
import { spendingPage } from "./spending-page.js";
import { STYLE } from "./style.js";
import { href, ROOT, readQuery, type View } from "./view.js";

const STYLE_HASH = createHash("sha256").update(STYLE.toString()).digest("base64");
const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};
const OFF = "Set `CROSSCHECK_DASHBOARD_TOKEN` to a secret of at least 16 characters, and restart the server.";

type Render = (view: View) => Promise<Html | undefined>;
type Answer = [status: number, content: Html, headers?: OutgoingHttpHeaders];

/** The pages that add up a period: 30 days unless another is asked for, and of whole repositories. */
const TOTALS = new Map<string, Render>([
  ["", overviewPage],
  ["/spending", spendingPage],
  ["/models", modelsPage],
]);
const LISTS = new Map<string, Render>([
  ["/runs", runsPage],
  ["/jobs", jobsPage],
  ["/memory", memoryPage],
]);

export interface DashboardOptions {
  sites: View["sites"];
  /** Without a token, the dashboard only says that it is off. */
  settings: Pick<Settings, "dashboardToken" | "dataDir" | "databaseUrl" | "secrets">;
  log: Pick<Logger, "error">;
}

export interface Dashboard {
  handle: Handler;
  close(): Promise<void>;
}

export function openDashboard({ settings, log, sites }: DashboardOptions): Dashboard {
  const { dashboardToken: token, secrets } = settings;
  let opened: Promise<Database> | undefined;

  async function show(path: string, params: URLSearchParams): Promise<Answer> {
    opened ??= openReadOnly(settings);
    const query = readQuery(params, TOTALS.has(path) ? "30" : "all");
    const view = { ...query, sites, db: await opened, path, params, now: Date.now() };
    if (TOTALS.has(path) && (view.filter.number !== undefined || view.filter.id)) {
      const location = href(view, "/runs", { period: "" });
      return [302, messagePage("Runs", "What was searched for is among the runs."), { location }];
    }
    const content = await (TOTALS.get(path) ?? LISTS.get(path) ?? runPage)(view);
    return content ? [200, content] : [404, messagePage("Not found", "There is no such page. Old runs expire.")];
  }

  async function answer({ method, headers }: IncomingMessage, path: string, query: string): Promise<Answer> {
    if (!token) return [404, messagePage("The dashboard is off", OFF)];
    if (!hasToken(headers.authorization, token)) {
      const refusal = messagePage("Sign in", "Give any user name, and the dashboard's token as the password.");
      return [401, refusal, { "www-authenticate": 'Basic realm="Crosscheck", charset="UTF-8"' }];
    }
    if (method !== "GET" && method !== "HEAD")
      return [405, messagePage("Not allowed", "The dashboard can only be read."), { allow: "GET, HEAD" }];
    try {
      return await show(path.slice(ROOT.length).replace(/\/$/, ""), new URLSearchParams(query));
    } catch (error) {
      if (error instanceof UsageError) return [400, messagePage("Bad filter", `The value of ${error.message}`)];
      const cause = describeError(error, secrets);
      log.error({ path, cause }, "A page of the dashboard failed");
      const advice = "If `/readyz` fails too, the database is not answering.";
      return [500, messagePage("This page could not be made", `${cause}\n\n${advice}`)];
    }
  }

  const handle: Handler = async (request, response) => {
    const [, path = "", query = ""] = /^([^?]*)\??(.*)$/.exec(request.url ?? "") ?? [];
    if (path !== ROOT && !path.startsWith(`${ROOT}/`)) return false;
    const [status, content, more] = await answer(request, path, query);
    response.writeHead(status, { ...HEADERS, ...more }).end(content.toString());
    return true;
  };
  return { handle, close: async () => (await opened)?.destroy() };
}
