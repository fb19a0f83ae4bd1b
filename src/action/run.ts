import { rmSync } from "node:fs";
import path from "node:path";
import { EXIT, type Io } from "../cli/io.js";
import type { Forge } from "../forge/forge.js";
import { intake } from "../pull/intake.js";
import { PullSession, type Services } from "../pull/session.js";
import { Reviewer } from "../reviewer/reviewer.js";
import { UsageError } from "../util/errors.js";
import { type RunEvent, readRunEvent } from "./event.js";
import { mayPost, openForge } from "./forge.js";
import { type Inputs, readInputs, readSettings, secretInputs } from "./inputs.js";
import { Log } from "./log.js";
import { exitCodeOf, missingSecrets, type Outcome, outcomeOf, SKIPS } from "./outcome.js";
import { makeTempDir, writeResults } from "./results.js";
import { inMemoryStore, stateKeyFor } from "./state.js";
import { answerQueue, answerRestricted } from "./without-models.js";
import { workThrough } from "./work.js";

export type ActionIo = Pick<Io, "env" | "stdout" | "signal">;

/** Does for one workflow run what the server does for one webhook. Returns the exit code. */
export async function runAction(io: ActionIo): Promise<number> {
  const { env, stdout, signal } = io;
  const log = new Log(stdout);
  log.hide(secretInputs(env));
  const dir = makeTempDir(env);
  let failOn: Inputs["failOn"];
  let outcome: Outcome;
  try {
    const inputs = readInputs(env);
    failOn = inputs.failOn;
    const event = readRunEvent(env);
    outcome = event ? await handle(event, inputs, dir, log, io) : { notice: SKIPS.event };
  } catch (error) {
    outcome = { failure: { error: signal.aborted ? new Error("It was cancelled.") : error } };
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
  const code = exitCodeOf(outcome, failOn);
  await writeResults(outcome, code === EXIT.ok, env, log);
  return code;
}

async function handle(event: RunEvent, inputs: Inputs, dir: string, log: Log, io: ActionIo): Promise<Outcome> {
  const { arrival, restricted } = event;
  const { failOn } = inputs;
  const { signal } = io;
  if (!inputs.token) {
    if (restricted) return { notice: SKIPS[restricted] };
    throw new UsageError("The input `token` is empty. Leave it out to use the workflow's own token.");
  }
  const open = (stopped: AbortSignal): Forge => openForge(io.env, event, inputs, log, stopped);
  const forge = open(signal);
  if (arrival.type === "merge-group") return { notice: await answerQueue(forge, arrival.group, failOn) };

  const mirrorDir = path.join(dir, "mirror");
  const isReadOnly = restricted && !(await mayPost(forge));
  const settings = isReadOnly ? { missing: [] } : readSettings(io.env, dir);
  if ("missing" in settings) {
    if (!restricted) throw missingSecrets(settings.missing);
    // Dependabot's token has each permission that the job asks for, and a fork's all or none.
    const mayWrite = restricted === "dependabot" || !isReadOnly;
    const reason = SKIPS[restricted];
    return { notice: await answerRestricted({ forge, arrival, reason, failOn, mayWrite, mirrorDir, signal }) };
  }
  log.hide(settings.secrets);
  for (const warning of settings.warnings) log.warn(warning);
  const services: Services = {
    forge,
    signal,
    reviewer: new Reviewer(settings),
    mirrorDir,
    stateStore: inMemoryStore(),
    stateKey: stateKeyFor(event, inputs.stateSecret, settings, log),
    failsJob: failOn !== undefined,
    onEvent: log.follow.bind(log),
    onError: log.warn.bind(log),
  };

  const queue = (await intake(arrival, services)).work.map(({ work }) => work);
  if (queue.length === 0) return { notice: arrival.type === "change" ? SKIPS.closed : SKIPS.stranger };
  if (!restricted && !(await mayPost(forge)))
    throw new UsageError("The token may not post. Give the job `pull-requests: write` in its `permissions`.");
  const failure = await workThrough(queue, services, open).then(
    () => undefined,
    (error: unknown) => ({ error }),
  );
  // A review that could not be posted still reaches the job summary.
  const outcome = PullSession.with(services, async (session) => {
    if (arrival.type === "change" && session.pull.head === arrival.before && session.pull.head !== arrival.head)
      throw new Error("The code host does not show the pushed commit yet. Run this job again.");
    return outcomeOf(session);
  });
  return { ...(await outcome.catch((error: unknown) => Promise.reject(failure?.error ?? error))), failure };
}
