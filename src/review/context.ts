import type { Snapshot } from "../repo/snapshot.js";
import type { Conversation, Outcome } from "./conversation.js";
import type { EventSink } from "./events.js";
import type { Plan } from "./plan.js";

export type Question<T> = Omit<Conversation<T>, "key" | "tools" | "meter">;

/** What every stage of one review works with. */
export interface Context {
  snapshot: Snapshot;
  plan: Plan;
  emit: EventSink;
  ask<T>(question: Question<T>): Promise<Outcome<T>>;
}
