import type { Forge, PullRequest } from "../forge/forge.js";
import { findingIdOf } from "../forge/markers.js";
import { runningHead } from "../review/state.js";
import { sleep } from "../util/waiting.js";
import { type Command, mayHoldCommand, mentions, parseCommands } from "./commands/grammar.js";
import { threadSuffix } from "./commands/reply.js";
import type { Arrival, Work } from "./jobs.js";
import { PullSession, type Services } from "./session.js";

const LAG_WAITS_MS = [500, 1500, 3000];
/** Once a fork's pull request is admitted, its author may give these too. */
const FOR_AUTHORS: readonly Command["name"][] = ["review", "ask", "help", "reply"];

type ArrivalOf<Type> = Extract<Arrival, { type: Type }>;

export interface Intake {
  /** Cancel the reviews of every head but this one; null for all of them. */
  supersede?: string | null;
  work: { work: Work; delayMs: number }[];
}

/** Decides what a webhook calls for. It changes no state, so it need not wait for a review in flight. */
export async function intake(arrival: Arrival, services: Services): Promise<Intake> {
  switch (arrival.type) {
    case "change":
      return onChange(arrival, services);
    case "comment":
      return immediately(await onComment(arrival, services));
    case "rerun":
      return immediately(await onRerun(arrival, services));
    case "threads":
      return immediately([{ type: "resolutions" }]);
    case "merge-group":
      await services.forge.answerMergeGroup?.(arrival.group);
      return { work: [] };
  }
}

function immediately(list: readonly Work[]): Intake {
  return { work: list.map((work) => ({ work, delayMs: 0 })) };
}

async function onChange(change: ArrivalOf<"change">, { forge, reviewer }: Services): Promise<Intake> {
  // The pull request as it is now decides, not the event: that may be old, or delivered out of order.
  let pull = await forge.pull();
  // The API can be a moment behind its own webhook.
  const lags = (): boolean => pull.head === change.before && pull.head !== change.head;
  for (const wait of LAG_WAITS_MS) if (lags()) pull = await sleep(wait).then(() => forge.pull());
  if (!pull.open)
    return { supersede: null, work: change.action === "closed" ? [{ work: { type: "settle" }, delayMs: 0 }] : [] };
  if (change.action === "closed") return { work: [] };
  const { action, label } = change;
  const delayMs = action === "push" ? reviewer.settings.pushDelayMs : 0;
  // If it is behind even now, the job looks again, and is superseded by whichever head it finds.
  if (lags()) return { work: [{ work: { type: "review", action, head: change.head }, delayMs }] };
  const { head } = pull;
  const review = { work: { type: "review", action, head, label }, delayMs } as const;
  return { supersede: head, work: delayMs > 0 ? [{ work: { type: "wait", head }, delayMs: 0 }, review] : [review] };
}

async function onRerun({ author, delivery }: ArrivalOf<"rerun">, services: Services): Promise<Work[]> {
  const access = await authorise(author, services);
  const command: Command = { name: "review", full: false, lenses: [] };
  return access ? [{ type: "command", key: `${delivery}.0`, command, author, head: access.pull.head }] : [];
}

async function onComment(arrival: ArrivalOf<"comment">, services: Services): Promise<Work[]> {
  const { forge, onError } = services;
  const { author, comment, body } = arrival;
  // Most comments are for other people, and need no request about permissions.
  const remark = await readRemark(arrival, forge);
  if (!remark && !mayHoldCommand(body)) return [];
  const access = await authorise(author, services);
  if (!access) return [];
  const { pull, maintainer } = access;

  const given = parseCommands(body);
  if (given.length === 0 && remark && (pull.open || remark.mentioned)) given.push(remark.command);
  const commands = given.filter(({ name }) => maintainer || FOR_AUTHORS.includes(name));
  // A reply in a thread may be meant for someone else, and then gets no answer.
  if (commands.some(({ name }) => name !== "reply" || remark?.mentioned))
    await forge.acknowledge(comment).catch(onError);
  // Queued behind a review, `fix` would commit suggestions that nobody had seen when it was typed.
  const early =
    commands.some(({ name }) => name === "fix") &&
    (await PullSession.with(services, async ({ state }) => Boolean(runningHead(state) || state.review?.proving)));
  const source = `${comment.inline ? "r" : "c"}${comment.id}`;
  return commands.map((command, index) => ({
    type: "command",
    key: source + (command.name === "reply" ? threadSuffix(command.thread) : `.${index}`),
    command: command.name === "fix" ? { ...command, early } : command,
    author,
    head: pull.head,
    comment,
  }));
}

/** A comment without a command, if it mentions us or is in the thread of one of our findings. */
async function readRemark(
  { comment, body }: ArrivalOf<"comment">,
  forge: Forge,
): Promise<{ command: Command; mentioned: boolean } | undefined> {
  if (mayHoldCommand(body) || body.trim() === "") return undefined;
  const inline = comment.inline ? await forge.inlineComments() : [];
  const thread = inline.find(({ id }) => id === comment.id)?.thread;
  const mentioned = body.includes("@") && mentions(body, await forge.login());
  const isOurThread = inline.some((each) => each.id === thread && findingIdOf(each));
  return mentioned || isOurThread ? { command: { name: "reply", text: body, thread }, mentioned } : undefined;
}

/** Undefined for someone who may give no commands. */
async function authorise(
  login: string,
  services: Services,
): Promise<{ pull: PullRequest; maintainer: boolean } | undefined> {
  const [maintainer, pull] = await Promise.all([services.forge.canWrite(login), services.forge.pull()]);
  if (maintainer) return { pull, maintainer };
  if (!pull.fromFork || login !== pull.author) return undefined;
  // A fork that was reviewed without a command counts as admitted. A pause stops its author from spending too.
  const state = await PullSession.with(services, async (session) => session.state);
  return (state.admitted || state.review) && !state.pausedBy ? { pull, maintainer } : undefined;
}
