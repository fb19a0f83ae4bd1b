import type { Snapshot } from "../../repo/snapshot.js";
import { basisOf, type Drift, driftOf, isDeleted, showsChange } from "../carry/basis.js";
import type { Context } from "../context.js";
import type { FailureKind } from "../failures.js";
import type { Finding } from "../report.js";
import { isRuleGone } from "../rules.js";
import type { History, TrackedFinding, Unnumbered } from "../state.js";
import { isOverruled, isStanding, isUpheld } from "../verdict/verdict.js";
import type { CheckedRuling } from "./question.js";
import type { Ruled } from "./ruling.js";

/** A new ruling on a finding that was once upheld. */
interface Recheck {
  snapshot: Snapshot;
  known: TrackedFinding;
  upheld: NonNullable<History["upheld"]>;
  ruled: Unnumbered;
  answer: CheckedRuling;
  drift: Drift;
  inBase: boolean;
  /** Its evidence is in code that has changed since. */
  citesChange: boolean;
  /** The new ruling counts, whatever it says. */
  isUnrestricted: boolean;
}

/** A maintainer has asked for new rulings, or has changed the rule that this finding rests on. */
export function isReconsidered(context: Context, known: Finding): boolean {
  const { afresh, keepRulings } = context.plan.request;
  return (afresh && !keepRulings) || isRuleGone(context, known);
}

/**
 * What a new ruling does to a known finding. Judges vary, so pushing again must not buy a milder ruling. That
 * takes evidence in code that has changed since the finding was last upheld, or a maintainer's command or change of rule.
 */
export async function reconcile(
  context: Context,
  known: TrackedFinding,
  { finding: ruled, result }: Ruled,
  drift: Drift,
  inBase: boolean,
): Promise<Unnumbered> {
  const { snapshot } = context;
  const { answer } = result;
  if (!answer) return withFailure(known, result.error);
  const { upheld, seenIn = [] } = known.history ?? {};
  if (!upheld) return adopt(known, ruled, known.state);

  const citesChange = await showsChange(snapshot, known, answer.evidence, drift);
  // Without a number it has never counted, so there is no earlier ruling to protect.
  const isUnrestricted =
    known.number === undefined || (known.state !== "fixed" && (isReconsidered(context, known) || !upheld.audit));
  const recheck = { snapshot, known, upheld, ruled, answer, drift, inBase, citesChange, isUnrestricted };
  if (await isFixed(recheck)) return asFixed(await keep(recheck, seenIn), recheck);
  if (await staysFixed(recheck)) return keep(recheck, seenIn);
  return asUnfixed(recheck);
}

async function isFixed({ snapshot, known, answer, citesChange }: Recheck): Promise<boolean> {
  if (answer.ruling !== "refuted") return false;
  return citesChange || (answer.evidence.length === 0 && (await isDeleted(snapshot, known)));
}

function asFixed(kept: TrackedFinding, { snapshot, ruled }: Recheck): TrackedFinding {
  const audit = ruled.audit && { ...ruled.audit, ruling: "refuted" as const, unsupportedRuling: undefined };
  return { ...kept, state: "fixed", fixedIn: kept.fixedIn ?? snapshot.head, decision: undefined, audit };
}

/** The judge does not find the defect again, and its fix is still in place. */
async function staysFixed({ snapshot, known, ruled, drift }: Recheck): Promise<boolean> {
  if (known.state !== "fixed" || ruled.status === "confirmed") return false;
  const fix = known.audit?.evidence.filter(({ commit }) => !commit) ?? [];
  return Boolean(known.commit) || showsChange(snapshot, known, fix, drift);
}

async function asUnfixed(recheck: Recheck): Promise<Unnumbered> {
  const { snapshot, known, upheld, ruled, citesChange, isUnrestricted } = recheck;
  const wasFixed = known.state === "fixed";
  const preExisting = await isPreExisting(recheck);
  const isMoreSevere = isStanding({ ...ruled, preExisting }) && ruled.severity < known.severity;
  const state = wasFixed || isMoreSevere ? "open" : known.state;

  if (ruled.status === "confirmed" && (isUnrestricted || citesChange || ruled.severity <= upheld.severity))
    return adopt(known, asConfirmed(recheck, preExisting), state);
  if (isUnrestricted || (citesChange && isOverruled(ruled))) return adopt(known, ruled, state);
  const kept = { ...(await keep(recheck)), preExisting, audit: upheld.audit, firstSeen: snapshot.head };
  return adopt(known, kept, wasFixed ? "open" : known.state);
}

async function isPreExisting(recheck: Recheck): Promise<boolean> {
  const { snapshot, known, upheld, ruled, answer, drift, inBase, isUnrestricted } = recheck;
  const isConfirmed = ruled.status === "confirmed";
  // Old lines can be a new defect, where the change removes their guard. So the judge's answer comes first.
  const said = answer.evidence.length > 0 && (isConfirmed || drift.restacked) ? answer.preExisting : undefined;
  const since = await driftOf(snapshot, upheld.basis);
  const mayBe = isUnrestricted || upheld.preExisting || inBase || since.base || since.restacked;
  return mayBe && (said ?? (inBase || (!isConfirmed && known.preExisting)));
}

function asConfirmed({ known, upheld, ruled, inBase }: Recheck, preExisting: boolean): Unnumbered {
  const introducedOn = inBase && preExisting ? known.history?.introducedOn : ruled.history?.introducedOn;
  const { proposedSeverity } = (ruled.severity === known.severity ? known : ruled).audit ?? {};
  const audit = ruled.audit && { ...ruled.audit, proposedSeverity };
  const history = { ...ruled.history, introducedOn, upheld: { ...upheld, ...ruled.history?.upheld, preExisting } };
  return { ...ruled, preExisting, audit, history };
}

/** The known finding as it was, now resting on the files that this judge saw. */
async function keep({ snapshot, known, ruled }: Recheck, alsoOn: readonly string[] = []): Promise<TrackedFinding> {
  const files = [known.path, ...(ruled.history?.basis?.files ?? []), ...alsoOn];
  return {
    ...known,
    status: lastStatus(known),
    auditError: undefined,
    suggestion: undefined,
    history: { ...known.history, basis: await basisOf(snapshot, files) },
  };
}

/** The known finding as a new ruling has it, with its id, number and thread. */
export function adopt(known: TrackedFinding, ruled: Unnumbered, state: Finding["state"] = "open"): Unnumbered {
  const { id, number, history } = known;
  const isBack = known.state === "fixed" || !isUpheld(known) || known.preExisting;
  // A ruling that failed does not replace one that was made.
  const upheld = ruled.auditError && history?.upheld?.audit ? history.upheld : undefined;
  return {
    ...ruled,
    id,
    number,
    state,
    audit: upheld?.audit ?? ruled.audit,
    fixedIn: undefined,
    decision: state === known.state ? known.decision : undefined,
    firstSeen: isBack && isStanding({ ...ruled, state }) ? ruled.firstSeen : known.firstSeen,
    history: {
      ...ruled.history,
      upheld: upheld ?? ruled.history?.upheld,
      seenIn: history?.seenIn,
      heard: history?.heard,
      // A finding without a number has never had a thread.
      raisedBlock: (number === undefined ? undefined : history?.raisedBlock) ?? ruled.history?.raisedBlock,
      resolvedBy: history?.resolvedBy,
    },
  };
}

/** The ruling stays due. */
export function withFailure(known: TrackedFinding, auditError: FailureKind): TrackedFinding {
  const status = isUpheld(known) && known.state !== "fixed" ? "unaudited" : known.status;
  return { ...known, status, auditError, suggestion: undefined };
}

/** Its status before a ruling on it failed. */
function lastStatus({ status, audit }: Finding): Finding["status"] {
  if (status !== "unaudited") return status;
  return audit && audit.ruling !== "unresolved" ? "confirmed" : "unresolved";
}
