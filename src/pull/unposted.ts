import { unless } from "../forge/forge.js";
import { briefComment } from "../render/comments.js";
import { fitInTurns } from "../render/markdown.js";
import { runningHead } from "../review/state.js";
import { checkFor, standingOf } from "./posting/gate.js";
import { viewOf } from "./posting/publish.js";
import { PullSession, type Services } from "./session.js";

/**
 * A result is saved before it is posted, and the next attempt finishes a post that was cut short. But if the head has
 * been replaced or the pull request closed by then, that attempt only gives way, and the check would run for ever.
 */
export async function closeUnposted(head: string, services: Services): Promise<void> {
  const saved = await services.stateStore?.load();
  const status = saved?.status;
  if (!saved || status?.head !== head || runningHead(saved)) return;

  await PullSession.with(services, async (session) => {
    const { pull, forge } = session;
    if (pull.open && pull.head === head) return;
    await session.loadPolicy().catch(services.onError);
    if (pull.head === head) return session.publish();
    const standing = standingOf(saved, { baseBranch: pull.baseBranch, ...status });
    const check = checkFor(standing, session.policy.gate, false);
    const summary =
      standing.kind === "reviewed"
        ? await fitInTurns((detail) => briefComment(standing.report, viewOf(session, standing.report), detail))
        : check.title;
    await unless([404, 422], forge.setCheck({ ...check, head, summary }));
  });
}
