import { APP } from "../app.js";
import { found, paged, Refusal, unprocessable } from "../http.js";
import { type CheckRun, checkJson, now, queuedCheckRun } from "../records.js";
import { type Call, type Routes, repoFor } from "./route.js";

type CheckChange = Partial<Omit<CheckRun, "output">> & {
  output?: { title?: string; summary: string; text?: string; annotations?: CheckRun["annotations"] };
};

const MAX_OUTPUT_BYTES = 65_535;

export const checkRoutes: Routes = {
  "POST /repos/{owner}/{repo}/check-runs": (call) => {
    const repo = repoForApp(call);
    const change = call.body as CheckChange & { name: string; head_sha: string };
    const { name, head_sha } = change;
    if (repo.resolve(head_sha) !== head_sha) throw new Refusal(422, `No commit found for SHA: ${head_sha}`);
    const run = queuedCheckRun(repo.url, APP, name, head_sha);
    apply(run, change);
    repo.checkRuns.push(run);
    return { status: 201, body: checkJson(run) };
  },

  "PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}": (call) => {
    const run = found(repoForApp(call).checkRuns.find(({ id }) => id === Number(call.params.check_run_id)));
    if (run.app.id !== APP.id) throw new Refusal(403, "A check run can only be changed by the app that created it.");
    apply(run, call.body as CheckChange);
    return { status: 200, body: checkJson(run) };
  },

  "GET /repos/{owner}/{repo}/commits/{ref}/check-runs": (call) => {
    const repo = repoFor(call, "checks", "read");
    const sha = repo.resolve(String(call.params.ref));
    if (!sha) throw new Refusal(422, `No commit found for SHA: ${call.params.ref}`);
    const query = call.url.searchParams;
    const matches = (key: string, value: unknown) => !query.has(key) || query.get(key) === String(value);
    const newestFirst = repo.checkRuns.filter((run) => run.head_sha === sha).reverse();
    const isLatest = (run: CheckRun) =>
      run === newestFirst.find(({ name, app }) => name === run.name && app.id === run.app.id);
    const runs = newestFirst
      .filter((run) => query.get("filter") === "all" || isLatest(run))
      .filter(
        (run) => matches("check_name", run.name) && matches("status", run.status) && matches("app_id", run.app.id),
      );
    const page = paged(call.url, runs.map(checkJson));
    return { ...page, body: { total_count: runs.length, check_runs: page.body } };
  },
};

function repoForApp(call: Call) {
  const repo = repoFor(call, "checks", "write");
  if (call.caller.kind !== "installation") throw new Refusal(403, "You must authenticate via a GitHub App.");
  return repo;
}

function apply(run: CheckRun, { output, ...fields }: CheckChange) {
  for (const field of ["summary", "text"] as const) {
    if (Buffer.byteLength(output?.[field] ?? "") <= MAX_OUTPUT_BYTES) continue;
    const message = `${field} exceeds a maximum bytesize of ${MAX_OUTPUT_BYTES}`;
    throw new Refusal(422, "Validation Failed", { errors: [{ resource: "CheckRun", code: "custom", field, message }] });
  }
  if ((fields.status === "completed" || fields.completed_at) && !fields.conclusion) {
    throw unprocessable("A completed check run needs a conclusion");
  }
  if (fields.conclusion === "stale" || ["waiting", "requested", "pending"].includes(fields.status ?? "")) {
    throw unprocessable("Only GitHub can set this status or conclusion");
  }
  Object.assign(run, fields);
  if (fields.conclusion) Object.assign(run, { status: "completed", completed_at: fields.completed_at ?? now() });
  else if (fields.status) Object.assign(run, { conclusion: null, completed_at: null });
  if (!output) return;
  const { title = run.output.title, summary, text = run.output.text, annotations = [] } = output;
  // Each update appends its annotations to the earlier ones.
  run.annotations.push(...annotations);
  run.output = { title, summary, text, annotations_count: run.annotations.length };
}
