import type { Side } from "../../repo/diff.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { compareText, unique } from "../../util/collections.js";
import { hashOf } from "../../util/hash.js";
import { locate, locateDeleted, shownLines } from "../citations/citations.js";
import type { Citation } from "../report.js";
import type { Basis, TrackedFinding } from "../state.js";
import { blockOf, editsIn, isInChange, isWritten } from "./follow.js";

/** What a ruling rests on, and what has changed under it. */

/** A deletion leaves nothing to cite at head but the lines around it. */
const GAP_LINES = 2;

export async function basisOf(snapshot: Snapshot, paths: readonly string[]): Promise<Basis> {
  const files = unique(paths).sort(compareText);
  const versions = async (side: Side): Promise<string> =>
    hashOf(await Promise.all(files.map(async (path) => (await snapshot.entry(side, path))?.id)), 12);
  return {
    files,
    head: await versions("head"),
    base: await versions("base"),
    code: await snapshot.codeId(),
    mergeBase: snapshot.base,
    replaced: hashOf(
      snapshot.files.map(({ basePath, base }) => [basePath, base?.id]),
      12,
    ),
  };
}

/** `restacked`: the base has moved, and not only in files that the change leaves alone. */
export type Drift = Record<"head" | "base" | "code" | "restacked", boolean>;

/** Without a basis, everything counts as changed. */
export async function driftOf(snapshot: Snapshot, basis: Basis | undefined): Promise<Drift> {
  const now = await basisOf(snapshot, basis?.files ?? []);
  const differs = (key: keyof Basis): boolean => now[key] !== basis?.[key];
  const restacked = differs("mergeBase") && differs("replaced");
  return { head: differs("head"), base: differs("base"), code: differs("code"), restacked };
}

/** The change once wrote the cited lines, or deleted them, and the base has since done the same. */
export async function hasJoinedBase(snapshot: Snapshot, finding: TrackedFinding): Promise<boolean> {
  const { introducedOn = snapshot.base } = finding.history ?? {};
  if (introducedOn === snapshot.base || (await isInChange(snapshot, finding))) return false;
  return finding.side === "head" ? !finding.commit : !(await locate(snapshot, finding, "evidence"));
}

/** Whether any of the evidence is in code that has changed since the finding was last upheld. */
export async function showsChange(
  snapshot: Snapshot,
  finding: TrackedFinding,
  evidence: readonly Citation[],
  drift: Drift,
): Promise<boolean> {
  const { upheld, basis } = finding.history ?? {};
  const pushed = upheld && (await snapshot.since(upheld.head));

  async function isChanged(cited: Citation): Promise<boolean> {
    if (cited.package)
      return cited.side === "head" && (await pushed?.packages?.isPinned("base", cited.package)) === false;
    // Code that has only moved is new to the diff, and no different.
    const isAtHead = cited.side === "head" && !cited.commit;
    if (isAtHead && upheld?.blocks?.includes(await blockOf(snapshot, cited))) return false;
    // Without the earlier commit, only whole files can be compared.
    if (!pushed) return basis?.files.includes(cited.path) ? drift.head : drift.code && !!snapshot.changed(cited.path);
    const file = pushed.changed(cited.path);
    if (!file) return false;
    if (cited.commit) return true;
    if (cited.side === "base") return !file.head || Boolean(await locateDeleted([pushed], cited));
    const edits = await editsIn(pushed, cited.path);
    const { line, endLine } = shownLines(cited);
    const isBesideGap = edits.some(
      ({ headStart, headCount }) => headCount === 0 && line < headStart + GAP_LINES && endLine >= headStart - GAP_LINES,
    );
    return isBesideGap || isWritten(edits, cited);
  }
  return (await Promise.all(evidence.map(isChanged))).includes(true);
}

/** The cited code has been deleted, with nothing in its place that a judge could cite. */
export async function isDeleted(snapshot: Snapshot, cited: Citation): Promise<boolean> {
  if (!cited.commit || cited.side === "base") return false;
  if (!(await snapshot.entry("head", cited.path))) return true;
  const pushed = await snapshot.since(cited.commit);
  const edits = pushed ? await editsIn(pushed, cited.path) : [];
  const { line, endLine } = shownLines(cited);
  return edits.some(
    ({ baseStart, baseCount, headCount }) => headCount === 0 && baseStart <= line && baseStart + baseCount > endLine,
  );
}
