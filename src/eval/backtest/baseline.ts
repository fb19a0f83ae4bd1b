import * as z from "zod";
import { readAnswer } from "../../review/conversation/answers.js";
import { prompt, systemPrompt } from "../../review/conversation/prompts.js";
import { type CaseWork, rolesOf } from "../run-cases.js";
import type { FindingText, Spent } from "../stages.js";
import { askOnce } from "./whole-change.js";

export type PlainFinding = FindingText & { severity: string };

/** Lenient, and with no quote to check: whatever a plain review says reaches its reader. */
const answer = z.object({
  findings: z.array(
    z
      .object({
        path: z.string().catch(""),
        line: z.coerce.number().int().min(0).catch(0),
        severity: z.string().catch(""),
        title: z.string().trim().catch(""),
        body: z.string().trim().catch(""),
      })
      .refine(({ title, body }) => title || body, "A finding needs a title and a body"),
  ),
});

/** What a user would get without Crosscheck: one conversation of the first panel model, with no lens and no audit. */
export function reviewPlainly(work: CaseWork): Promise<Spent & { answer: { findings: PlainFinding[] } }> {
  return work((context) =>
    askOnce(context, rolesOf(context.plan).baseline, {
      task: "baseline",
      system: systemPrompt("baseline"),
      instruction: prompt("baseline"),
      read: async (reply) => readAnswer(reply, "findings", answer),
    }),
  );
}
