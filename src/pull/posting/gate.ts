import type { Gate } from "../../config/policy.js";
import type { Check, PullRequest } from "../../forge/forge.js";
import { headline } from "../../render/wording.js";
import type { Report } from "../../review/report.js";
import { isAbout, type Notice, type PrState } from "../../review/state.js";
import { reportOf } from "../../review/verdict/conclude.js";

/** A head's review, or why it has none. */
export type HeadResult = { kind: "reviewed"; report: Report } | Notice;

export function resultOf(state: PrState, pull: Pick<PullRequest, "head" | "baseBranch">): HeadResult {
  const status = isAbout(state.status, pull) ? state.status : undefined;
  if (status && "title" in status) return status;
  const report = status?.kind === "reviewed" && reportOf(state);
  if (report) return { kind: "reviewed", report };
  const text = "Comment `/crosscheck review` to have it reviewed.";
  return { kind: status?.kind === "reviewing" ? "waiting" : "held", title: "Not reviewed yet", text };
}

export function checkFor(result: HeadResult, gate: Gate, overridden: boolean): Omit<Check, "head" | "summary"> {
  const fails = gate === "advisory" || overridden ? "neutral" : "failure";
  if (result.kind === "reviewed") {
    const { verdict, complete } = result.report;
    return {
      state: verdict === "clean" ? "success" : complete && verdict !== "blocking" ? "neutral" : fails,
      title: headline(result.report).slice(0, 200),
      unfinished: !complete && !overridden,
    };
  }
  const { kind, title } = result;
  if (overridden) return { state: "neutral", title };
  if (kind === "skipped") return { state: "neutral", title, skipped: true };
  return { state: kind === "waiting" ? "running" : fails, title, unfinished: kind === "failed" };
}
