import { type ChangedFile, commentableLines } from "./diff.js";
import { unprocessable } from "./http.js";

export interface DraftComment {
  path: string;
  body: string;
  line?: number;
  side?: string;
  start_line?: number;
  start_side?: string;
  position?: number;
}

/** Finds a comment's place in the diff. Like GitHub's, the refusals do not say which comment is at fault. */
export function anchor(files: ChangedFile[], draft: DraftComment) {
  const file = files.find(({ filename }) => filename === draft.path);
  if (!file) throw unprocessable("Path could not be resolved");
  const patch = file.patch ?? "";
  const lines = patch ? commentableLines(patch) : [];
  const at = (line: number, side = "RIGHT") => lines.find((each) => each.line === line && each.side === side);

  const end =
    draft.line === undefined ? lines.find(({ position }) => position === draft.position) : at(draft.line, draft.side);
  if (!end) throw unprocessable("Line could not be resolved");
  const diff_hunk = patch
    .split("\n")
    .slice(end.hunk, end.position + 1)
    .join("\n");
  const place = { path: draft.path, line: end.line, side: end.side, diff_hunk };
  if (draft.start_line === undefined) return { ...place, start_line: null, start_side: null };

  if (!draft.start_side) throw unprocessable("Pull request review thread start side is required for a range");
  const start = at(draft.start_line, draft.start_side);
  if (draft.start_line >= end.line || (start && start.position >= end.position)) {
    throw unprocessable("Pull request review thread start line must precede the end line");
  }
  if (start?.hunk !== end.hunk) {
    throw unprocessable("Pull request review thread start line must be part of the same hunk as the line");
  }
  return { ...place, start_line: start.line, start_side: start.side };
}
