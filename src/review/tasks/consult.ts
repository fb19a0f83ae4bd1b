import { type Answered, type Context, firstAnswer, type Question } from "../context.js";
import { briefing, showDiffs, showSurroundings } from "../conversation/briefing.js";
import { everyModel } from "../plan.js";

const MAX_DIFF_CHARS = 24_000;

/** Puts a question about the whole change to the auditors, then the panel, until one of them answers. */
export function consult<T>(
  context: Context,
  question: Pick<Question<T>, "task" | "system" | "instruction" | "read">,
): Promise<Answered<T>> {
  const { snapshot, plan } = context;
  const paths = plan.files.map(({ path }) => path);
  const places = paths.slice(0, 20).map((path) => ({ path, line: 1 }));
  return firstAnswer(context, everyModel(plan), async (model) => {
    const diff = await showDiffs(snapshot, plan.files, Math.min(MAX_DIFF_CHARS, model.contextTokens));
    return {
      ...question,
      model: model.id,
      prefix: briefing(snapshot, plan, model, paths, diff),
      surroundings: (room) => showSurroundings(snapshot, places, room),
    };
  });
}
