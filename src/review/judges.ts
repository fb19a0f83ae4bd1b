import type { Model, Plan } from "./plan.js";

export interface Bench {
  /** In the order in which to try them. */
  judges: Model[];
  independent: boolean;
}

export function everyModel({ auditors, panel }: Pick<Plan, "auditors" | "panel">): Model[] {
  const models = [...auditors, ...panel].flatMap((model) => (model.fallback ? [model, model.fallback] : [model]));
  return models.filter((model, index) => models.findIndex(({ id }) => id === model.id) === index);
}

/**
 * The auditors, then the panel, leaving out the families that raised the finding. Those judge only when there is
 * nobody else: if an independent judge fails, the finding is unaudited rather than quietly self-checked.
 */
export function chooseJudges(plan: Pick<Plan, "auditors" | "panel">, raisers: readonly string[]): Bench {
  const models = everyModel(plan);
  const families = models.filter(({ id }) => raisers.includes(id)).map(({ family }) => family);
  const judges = models.filter(({ family }) => !families.includes(family));
  return judges.length > 0 ? { judges, independent: true } : { judges: models, independent: false };
}
