import { hashOf } from "../hash.js";
import type { Snapshot } from "../repo/snapshot.js";
import { allocate } from "./allocation.js";
import { assembleReport } from "./assemble.js";
import { auditAll, withoutRuling } from "./audit.js";
import { withBudget } from "./budget.js";
import { merge, mergeClaims } from "./consensus.js";
import type { Context } from "./context.js";
import type { RunConversation } from "./conversation.js";
import type { EventSink } from "./events.js";
import { identify } from "./identity.js";
import { everyModel } from "./judges.js";
import { runPanel } from "./panel.js";
import type { Plan } from "./plan.js";
import type { Report } from "./report.js";
import type { PrState } from "./state.js";
import { createToolbox } from "./tools.js";
import { byPriority } from "./verdict.js";

export interface ReviewInput {
  snapshot: Snapshot;
  plan: Plan;
  prior: PrState;
  runConversation: RunConversation;
  signal: AbortSignal;
  onEvent: EventSink;
}

/** The pipeline: panel, citations, consensus, audit, verdict. It rejects only if `signal` aborts, or on a bug. */
export async function runReview(input: ReviewInput): Promise<Report> {
  const started = performance.now();
  const { snapshot, plan, prior } = input;
  const context = createContext(input);

  const allocation = await allocate(snapshot, plan);
  const panel = await runPanel(context, allocation);
  const candidates = mergeClaims(
    panel.claims.filter((claim) => claim.cited),
    plan,
  );
  const hearings = await auditAll(context, candidates, panel.sweep?.answeredBy ?? panel.sweep?.model);
  const rejected = panel.claims
    .flatMap((claim) => (claim.cited ? [] : (merge([claim], plan) ?? [])))
    .map((candidate) => withoutRuling(candidate, "rejected"));
  const findings = identify([...hearings.map(({ finding }) => finding), ...rejected].sort(byPriority), prior.findings);

  input.signal.throwIfAborted();
  return assembleReport({
    snapshot,
    plan,
    allocation,
    panel,
    hearings,
    findings,
    durationMs: performance.now() - started,
  });
}

function createContext({ snapshot, plan, runConversation, signal, onEvent }: ReviewInput): Context {
  const run = withBudget(runConversation, plan.budget, everyModel(plan));
  const tools = createToolbox(snapshot, plan.files);
  onEvent({
    type: "started",
    models: plan.panel.map(({ id }) => id),
    lenses: plan.lenses.map(({ name, title, emoji }) => ({ name, title, emoji })),
    sweeper: plan.files.length > 0 ? plan.auditors[0]?.id : undefined,
    files: plan.files.length,
  });
  return {
    snapshot,
    plan,
    emit: onEvent,
    async ask(question) {
      const { task, model, lens, system, prefix, instruction } = question;
      const key = hashOf([snapshot.base, snapshot.head, task, model, system, prefix, instruction], 32);
      const outcome = await run({ ...question, key, tools }, signal);
      if (outcome.status === "failed") onEvent({ type: "failed", task, model, lens, failure: outcome.failure });
      return outcome;
    },
  };
}
