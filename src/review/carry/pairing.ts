import * as z from "zod";
import { groupBy } from "../../util/collections.js";
import { flatMapInTurns } from "../../util/turns.js";
import type { Candidate } from "../consensus/consensus.js";
import { textOf } from "../consensus/similarity.js";
import type { Context } from "../context.js";
import { readAnswer } from "../conversation/answers.js";
import { clipped, fenced, message, systemPrompt } from "../conversation/prompts.js";
import { everyModel } from "../plan.js";
import type { Finding } from "../report.js";
import type { TrackedFinding } from "../state.js";
import { compareFindings, type Likeness } from "./identity.js";

const MAX_CHARS = 3000;
/** Asking about every doubtful pair would cost the square of the findings. */
const QUESTIONS_PER_CANDIDATE = 2;
const compareAnswer = z.object({ same: z.boolean() });

/** A finding to audit: raised now, known from before, or both. */
export type Pairing =
  { candidate: Candidate; known?: TrackedFinding } | { candidate?: undefined; known: TrackedFinding };

interface Pair extends Likeness {
  candidate: Candidate;
  known: TrackedFinding;
}

/** Pairs what the panel says now with what it said before, by code and defect: models reword, and lines move. */
export async function pairUp(
  context: Context,
  candidates: readonly Candidate[],
  findings: readonly TrackedFinding[],
): Promise<Pairing[]> {
  const byPath = groupBy(findings, ({ path, commit }) => (commit ? undefined : path));
  const pairs = await flatMapInTurns(candidates, (candidate) =>
    // A finding whose code is gone may come back in any file.
    [...(byPath.get(candidate.path) ?? []), ...(byPath.get(undefined) ?? [])]
      .map((known): Pair => ({ candidate, known, ...compareFindings(candidate, known) }))
      .filter(({ same, doubtful }) => same || doubtful),
  );
  pairs.sort((a, b) => b.score - a.score);
  const matched = new Map<Candidate, TrackedFinding>();
  const taken = new Set<TrackedFinding>();
  const isFree = ({ candidate, known }: Pair): boolean => !matched.has(candidate) && !taken.has(known);
  const match = (chosen: readonly Pair[]): void => {
    for (const pair of chosen) {
      if (!isFree(pair)) continue;
      matched.set(pair.candidate, pair.known);
      taken.add(pair.known);
    }
  };

  match(pairs.filter(({ same, doubtful }) => same && !doubtful));
  const doubtful = groupBy(
    pairs.filter((pair) => pair.doubtful && isFree(pair)),
    ({ candidate }) => candidate,
  );
  const asked = [...doubtful.values()].flatMap((own) => own.slice(0, QUESTIONS_PER_CANDIDATE));
  const answers = await Promise.all(asked.map(({ candidate, known }) => askIfSame(context, candidate, known)));
  match(asked.filter(({ same }, at) => answers[at] ?? same).sort((a, b) => b.score - a.score));
  return [
    ...candidates.map((candidate) => ({ candidate, known: matched.get(candidate) })),
    ...findings.filter((known) => !taken.has(known)).map((known) => ({ known })),
  ];
}

/** Undefined if the model fails, which leaves the choice to the wording. */
async function askIfSame({ plan, ask }: Context, now: Candidate, before: Finding): Promise<boolean | undefined> {
  const [code = "", earlier = "", later = ""] = [now.quote, textOf(before), textOf(now)].map((text) =>
    fenced(clipped(text, MAX_CHARS)),
  );
  const [model] = everyModel(plan);
  if (!model) return undefined;
  const { answer } = await ask({
    task: "compare",
    model: model.id,
    system: systemPrompt("compare"),
    prefix: message("compared", { code, earlier, later }),
    instruction: message("compare"),
    surroundings: async () => "",
    read: async (reply) => readAnswer(reply, "same", compareAnswer),
  });
  return answer?.same;
}
