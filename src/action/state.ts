import { createHmac, randomUUID } from "node:crypto";
import type { Settings } from "../config/settings.js";
import { SUMMARY, withoutMarkers } from "../forge/markers.js";
import { resultOf } from "../pull/posting/gate.js";
import { putSummary, renderNotice } from "../pull/posting/publish.js";
import { decodeState, encodeState } from "../pull/posting/state-marker.js";
import { PullSession, type Services } from "../pull/session.js";
import type { PrState } from "../review/state.js";
import { compareText, unique } from "../util/collections.js";
import type { RunEvent } from "./event.js";
import type { Log } from "./log.js";

/** Signatures are public, so a short secret could be guessed. Local servers also take dummy keys, such as "ollama". */
export const MIN_SECRET_CHARS = 16;

const NO_SECRET =
  "Nothing is remembered between runs, since there is neither a `state-secret` nor a provider's key to sign it with. " +
  "Every run reviews in full, and forgets what commands have decided. Set the input `state-secret`.";

/** Signs one pull request's state. Every workflow posts under our name, so an unsigned state is never trusted. */
export function stateKeyFor(event: RunEvent, stateSecret: string | undefined, settings: Settings, log: Log): string {
  const keys = settings.models.map(({ provider }) => provider.key ?? "");
  const strong = unique(keys.filter((key) => key.length >= MIN_SECRET_CHARS)).sort(compareText);
  const secret = stateSecret ?? strong.join("\n");
  if (!secret) log.warn(NO_SECRET);
  return createHmac("sha256", secret || randomUUID())
    .update(`crosscheck state of ${event.repoId}#${event.address.number}`)
    .digest("hex");
}

/** Holds the state for the length of one run. */
export function inMemoryStore(): Services["stateStore"] {
  let saved: PrState | undefined;
  return {
    load: async () => saved,
    async save(state) {
      saved = state;
    },
  };
}

/** Only the summary comment keeps the state between runs, and some work changes the state without posting it. */
export function keepState(services: Services): Promise<void> {
  return PullSession.with(services, async (session) => {
    const { state, comments } = session;
    const { stateKey } = services;
    const summary = comments.find(SUMMARY);
    if (summary) {
      if (decodeState(summary.body, stateKey)?.revision === state.revision) return;
      return comments.put(SUMMARY, `${withoutMarkers(summary.body)}\n\n${encodeState(state, stateKey)}`);
    }
    // Nothing else is worth a comment on a pull request that has no review.
    if (state.spent.tokens === 0 && !state.pausedBy && !state.admitted && !state.override) return;
    await session.loadPolicy().catch(services.onError);
    const result = resultOf(state, session.pull);
    await (result.kind === "reviewed" ? session.publish() : putSummary(session, renderNotice(session, result)));
  });
}
