import { parsePatch } from "diff";

/** Each file's hunks, by its path at head, or for a deleted file the path that it had. */
export function splitDiff(diff: string): Map<string, string> {
  // Not `^` with the m flag, which would also match after a carriage return inside a changed line.
  const files = diff.split(/\n(?=diff --git )/).flatMap((file): [string, string][] => {
    const hunks = file.indexOf("\n@@ ");
    if (hunks < 0) return [];
    const [{ oldFileName, newFileName } = {}] = parsePatch(file.slice(0, hunks + 1));
    const name = newFileName === "/dev/null" ? oldFileName : newFileName;
    return name ? [[name.slice("b/".length), file.slice(hunks + 1)]] : [];
  });
  return new Map(files);
}
