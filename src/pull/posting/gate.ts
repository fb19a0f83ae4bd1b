import type { Gate } from "../../config/policy.js";
import type { Check, PostedCheck, PullRequest } from "../../forge/forge.js";
import { headline, VERDICT_WORDS } from "../../render/wording.js";
import type { Report } from "../../review/report.js";
import { isAbout, type Notice, type PrState } from "../../review/state.js";
import { reportOf } from "../../review/verdict/conclude.js";

const OVERRIDDEN = "Overridden: ";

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
  const title = result.kind === "reviewed" ? headline(result.report).slice(0, 200) : result.title;
  if (result.kind === "reviewed" && result.report.verdict === "clean") return { state: "success", title };
  if (overridden) return { state: "neutral", title: OVERRIDDEN + title };
  if (result.kind === "skipped") return { state: "neutral", title, skipped: true };
  if (result.kind === "waiting") return { state: "running", title };
  const fails = gate === "advisory" ? "neutral" : "failure";
  if (result.kind !== "reviewed") return { state: fails, title, unfinished: result.kind === "failed" };
  const { verdict, complete } = result.report;
  return { state: complete && verdict !== "blocking" ? "neutral" : fails, title, unfinished: !complete };
}

export function isSkipped({ title }: PostedCheck): boolean {
  return title.startsWith("Skipped");
}

/** For a run that cannot read the state. A neutral check gives its verdict only in the title that `checkFor` wrote. */
export function passesFailOn(check: PostedCheck, failOn: "minor" | "blocking"): boolean {
  const { state, title } = check;
  if (state !== "neutral") return state === "success";
  if (isSkipped(check) || title.startsWith(OVERRIDDEN)) return true;
  return failOn === "blocking" && title.startsWith(VERDICT_WORDS.minor) && !title.includes("; incomplete: ");
}
