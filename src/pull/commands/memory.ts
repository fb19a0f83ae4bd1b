import { shorten } from "../../render/markdown.js";
import { memoryComment } from "../../render/replies.js";
import type { Finding } from "../../review/report.js";
import { LIMITS } from "../../util/limits.js";
import type { Answer, Invocation } from "./invocation.js";

/** What maintainers explain is kept for the repository, and shown to later judges. */

const NO_STORE =
  "Only Crosscheck's server has a memory, so nothing is kept here. Write what reviews should know in `REVIEW.md` on the default branch.";

/** Only for someone with write access. Returns the entry's number, if it was kept. */
export async function addToMemory(invocation: Invocation, words: string, about?: Finding): Promise<number | undefined> {
  const { session, author, key, url } = invocation;
  const { testimony, reviewer } = session.services;
  if (!testimony || !words) return undefined;
  return testimony.add(key, {
    text: shorten(await reviewer.masker.text(words), LIMITS.testimonyChars),
    by: author,
    at: Date.now(),
    pull: session.pull.number,
    url,
    finding: about && { path: about.path, title: shorten(about.title, LIMITS.testimonyChars) },
  });
}

export function rememberedAs(number: number): string {
  return `Remembered for this repository as entry ${number}, which later judges check against the code. \`/crosscheck forget ${number}\` removes it.`;
}

export async function remember(invocation: Invocation, text: string): Promise<Answer> {
  const { session, repeated, done } = invocation;
  if (repeated) return undefined;
  if (text.length > LIMITS.testimonyChars)
    return `That is over ${LIMITS.testimonyChars} characters, so it was not remembered. Shorten it, or write it in \`REVIEW.md\`.`;
  const number = await addToMemory(invocation, text);
  if (number === undefined) return NO_STORE;
  await invocation.answer(rememberedAs(number));
  await session.update(done);
  return undefined;
}

export async function forget({ session }: Invocation, number: number): Promise<Answer> {
  const { testimony } = session.services;
  if (!testimony) return NO_STORE;
  return (await testimony.remove(number))
    ? `Entry ${number} is forgotten.`
    : `There is no entry ${number}. \`/crosscheck memory\` lists them.`;
}

export async function memory({ session }: Invocation): Promise<Answer> {
  const entries = await session.services.testimony?.list();
  return entries ? (detail) => memoryComment(entries, detail) : NO_STORE;
}
