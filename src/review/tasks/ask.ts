import type * as z from "zod";
import { checkEvidence } from "../citations/citations.js";
import type { Answered, Context } from "../context.js";
import { askAnswer, readAnswer, replyAnswer, uncited } from "../conversation/answers.js";
import { clipped, fenced, message, prompt, systemPrompt } from "../conversation/prompts.js";
import type { Citation } from "../report.js";
import { consult } from "./consult.js";

const MAX_CHARS = 8000;

export interface Explanation {
  /** Empty where a reply calls for no answer. */
  body: string;
  evidence: Citation[];
  /** Quotes that the model gave and the repository does not have. */
  missed: number;
  /** It holds the finding under discussion to be false. */
  withdraw?: boolean;
}

/** Answers a question about the change, or a plain comment. `thread` is what was said before it. */
export async function explain(
  context: Context,
  question: string,
  thread: string,
  task: "ask" | "reply" = "ask",
): Promise<Answered<Explanation>> {
  const { snapshot } = context;
  return consult<Explanation>(context, {
    task,
    system: systemPrompt(task),
    instruction: prompt(task, {
      thread: thread ? fenced(bothEnds(await snapshot.mask(thread))) : message("no_thread"),
      question: fenced(clipped(await snapshot.mask(question), MAX_CHARS)),
    }),
    async read(reply) {
      const reading = readAnswer<z.output<typeof replyAnswer>>(
        reply,
        "answer",
        task === "ask" ? askAnswer : replyAnswer,
      );
      if (reading.objection) return { objection: reading.objection };
      const { answer: body, evidence: offered, withdraw } = reading.answer;
      if (!body) return { answer: { body: "", evidence: [], missed: 0 } };
      const evidence = await checkEvidence(snapshot, offered);
      // An answer that rests only on invented code is not worth keeping.
      if (offered.length > 0 && evidence.length === 0) return uncited<Explanation>(undefined, offered);
      return { answer: { body, evidence, missed: offered.length - evidence.length, withdraw } };
    },
  });
}

/** Of a long thread, keeps the start and the end. */
function bothEnds(thread: string): string {
  const half = MAX_CHARS / 2;
  return thread.length <= MAX_CHARS
    ? thread
    : `${clipped(thread.slice(0, -half), half)}\n\n${thread.slice(-half).replace(/^[\udc00-\udfff]/, "")}`;
}
