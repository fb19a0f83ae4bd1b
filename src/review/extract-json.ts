import { jsonrepair } from "jsonrepair";

const MAX_STARTS = 200;
const LANDMARK = /<\/?think(?:ing)?>|\{\s*(?:["'“]|\w+\s*:|\/\/)/g;

export type Extracted = { data: unknown } | { problem: "missing" | "unfinished" | "ambiguous" };

/**
 * Finds the one JSON object that has `key`, in a reply that may wrap it in prose, fences or thinking.
 * Only objects that close are repaired: repairing a truncated one would pass half an answer off as whole.
 */
export function extractJson(reply: string, key: string): Extracted {
  const whole = parse(reply, false);
  if (hasKey(whole, key)) return { data: whole };

  let answers = new Map<string, unknown>();
  let [unfinished, thinking, starts] = [false, false, 0];
  const landmarks = new RegExp(LANDMARK);
  for (let found = landmarks.exec(reply); found; found = landmarks.exec(reply)) {
    if (found[0].startsWith("</")) [answers, unfinished, thinking] = [new Map(), false, false];
    else if (found[0].startsWith("<")) thinking ||= !reply.slice(0, found.index).trim();
    else if (!thinking) {
      if (++starts > MAX_STARTS) return { problem: "ambiguous" };
      const end = closingBrace(reply, found.index);
      const data = end === undefined ? undefined : parse(reply.slice(found.index, end), true);
      if (hasKey(data, key)) answers.set(JSON.stringify(data), data);
      if (data !== undefined && end !== undefined) landmarks.lastIndex = end;
      else unfinished ||= opensWithKeys(reply.slice(found.index, end), key);
    }
  }
  if (unfinished || thinking) return { problem: "unfinished" };
  if (answers.size > 1) return { problem: "ambiguous" };
  return answers.size === 1 ? { data: [...answers.values()][0] } : { problem: "missing" };
}

/** A broken object that looks like the answer, as opposed to a brace in prose. */
function opensWithKeys(text: string, key: string): boolean {
  return /^\{\s*"\w+"\s*:/.test(text) && text.includes(`"${key}"`);
}

function hasKey(data: unknown, key: string): boolean {
  return typeof data === "object" && data !== null && key in data;
}

function parse(text: string, repair: boolean): unknown {
  try {
    return JSON.parse(text);
  } catch {
    try {
      return repair ? JSON.parse(jsonrepair(text)) : undefined;
    } catch {
      return undefined;
    }
  }
}

/** The index after the brace that closes the object at `start`. */
function closingBrace(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (inString && char === "\\") at++;
    else if (char === '"') inString = !inString;
    else if (!inString && char === "{") depth++;
    else if (!inString && char === "}" && --depth === 0) return at + 1;
  }
  return undefined;
}
