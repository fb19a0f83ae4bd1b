import { parsePolicy } from "../../config/policy.js";
import { deservesThread } from "../../pull/posting/inline.js";
import { isProminent, isSeverePreExisting } from "../../render/wording.js";
import { mergeClaims } from "../../review/consensus/consensus.js";
import { isStanding } from "../../review/verdict/verdict.js";
import { inParallel, modelStages, type Review, type Stage, stage } from "../stages.js";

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
export function backtestStages(review: Review): Stage[] {
  const { report, claims, plan, beforeAudit, whole } = review;
  const { findings, sweep } = report;
  const policy = parsePolicy();
  const inSight = findings.filter((finding) => isProminent(finding) || isSeverePreExisting(finding));
  const standing = findings.filter(isStanding);
  const inline = standing.filter((finding) => deservesThread(finding, policy)).slice(0, policy.max_inline);
  const swept = claims.filter(({ seat }) => seat === undefined);
  const lensStages = report.lenses.map(({ name }) => {
    const own = claims.filter(({ seat, lens }) => seat !== undefined && lens === name);
    return stage(name, mergeClaims(own, plan), inParallel(report.reviews.filter(({ lens }) => lens === name)));
  });
  return [
    // Not merged, so that a bug which merging loses shows as lost.
    stage(STAGE.raised, [...claims, ...findings.filter(({ status }) => status === "rejected")], beforeAudit),
    stage(STAGE.cited, claims, beforeAudit),
    stage(STAGE.audited, standing, whole),
    stage(STAGE.inSight, inSight, whole),
    stage(STAGE.inline, inline, whole),
    ...modelStages(review),
    ...(sweep ? [stage(`${sweep.model} (sweep)`, mergeClaims(swept, plan), sweep)] : []),
    ...lensStages,
  ];
}
