import type { Gate } from "../../config/policy.js";
import type { Check, PullRequest } from "../../forge/forge.js";
import { headline } from "../../render/wording.js";
import type { Report } from "../../review/report.js";
import { isAbout, type Notice, type PrState } from "../../review/state.js";
import { reportOf } from "../../review/verdict/conclude.js";

/** What there is to say of a head. */
export type Standing = { kind: "reviewed"; report: Report } | Notice;

export function standingOf(state: PrState, pull: Pick<PullRequest, "head" | "baseBranch">): Standing {
  const status = isAbout(state.status, pull) ? state.status : undefined;
  if (status && "title" in status) return status;
  const report = status?.kind === "reviewed" && reportOf(state);
  if (report) return { kind: "reviewed", report };
  const text = "Comment `/crosscheck review` to have it reviewed.";
  return { kind: status?.kind === "reviewing" ? "waiting" : "held", title: "Not reviewed yet", text };
}

export function checkFor(standing: Standing, gate: Gate, overridden: boolean): Omit<Check, "head" | "summary"> {
  const fails = gate === "advisory" || overridden ? "neutral" : "failure";
  if (standing.kind === "reviewed") {
    const { verdict, complete } = standing.report;
    return {
      state: verdict === "clean" ? "success" : complete && verdict !== "blocking" ? "neutral" : fails,
      title: headline(standing.report).slice(0, 200),
      unfinished: !complete && !overridden,
    };
  }
  const { kind, title } = standing;
  if (overridden) return { state: "neutral", title };
  if (kind === "skipped") return { state: "neutral", title, skipped: true };
  return { state: kind === "waiting" ? "running" : fails, title, unfinished: kind === "failed" };
}
