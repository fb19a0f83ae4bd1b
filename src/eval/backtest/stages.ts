import { parsePolicy } from "../../config/policy.js";
import { deservesThread } from "../../pull/posting/inline.js";
import { isProminent, isSeverePreExisting } from "../../render/wording.js";
import { mergeClaims } from "../../review/consensus/consensus.js";
import type { Claim } from "../../review/panel/claims.js";
import { isStanding } from "../../review/verdict/verdict.js";
import { type Spent, type Stage, type StagesOf, stage, together } from "../stages.js";

export const STAGE = {
  baseline: "baseline",
  raised: "raised",
  cited: "after the citation check",
  audited: "after the audit",
  inSight: "in sight",
  inline: "inline",
} as const;

export type StageKind = "baseline" | "stage" | "model" | "lens";

/** A model's id always has a slash, and a lens's name never has. */
export function kindOfStage(name: string): StageKind {
  if (name === STAGE.baseline) return "baseline";
  if (Object.values<string>(STAGE).includes(name)) return "stage";
  return name.includes("/") ? "model" : "lens";
}

/** A review's findings on their way to the reader, and then each model's and each lens's. */
export const backtestStages: StagesOf = (report, claims, plan, rulingMs) => {
  const { findings, sweep } = report;
  const policy = parsePolicy(undefined);
  const beforeAudit = together(sweep ? [...report.models, sweep] : report.models);
  const whole = { usage: report.usage, durationMs: beforeAudit.durationMs + rulingMs };
  const inSight = findings.filter((finding) => isProminent(finding) || isSeverePreExisting(finding));
  const standing = findings.filter(isStanding);
  const inline = standing.filter((finding) => deservesThread(finding, policy)).slice(0, policy.max_inline);
  const part = (name: string, keep: (claim: Claim) => boolean, spent: Spent): Stage =>
    stage(name, mergeClaims(claims.filter(keep), plan), spent);
  return [
    // Not merged, so that a bug which merging loses shows as lost.
    stage(STAGE.raised, [...claims, ...findings.filter(({ status }) => status === "rejected")], beforeAudit),
    stage(STAGE.cited, claims, beforeAudit),
    stage(STAGE.audited, standing, whole),
    stage(STAGE.inSight, inSight, whole),
    stage(STAGE.inline, inline, whole),
    ...report.models.map((run) => part(run.model, ({ seat }) => seat === run.model, run)),
    ...(sweep ? [part(`${sweep.model} (sweep)`, ({ seat }) => seat === undefined, sweep)] : []),
    ...report.lenses.map(({ name }) =>
      part(
        name,
        ({ seat, lens }) => seat !== undefined && lens === name,
        together(report.reviews.filter(({ lens }) => lens === name)),
      ),
    ),
  ];
};
