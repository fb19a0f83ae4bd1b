import { unless } from "../forge/forge.js";
import { briefComment } from "../render/comments.js";
import { fit } from "../render/fit.js";
import { runningHead } from "../review/state.js";
import { checkFor, resultOf } from "./posting/gate.js";
import { viewOf } from "./posting/publish.js";
import { PullSession, type Services } from "./session.js";

/**
 * A result is saved before it is posted, and the next attempt finishes a post that was cut short. But if the head has
 * been replaced or the pull request closed by then, that attempt is superseded, and the check would run for ever.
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
    const result = resultOf(saved, { baseBranch: pull.baseBranch, ...status });
    const check = checkFor(result, session.policy.gate, false);
    const summary =
      result.kind === "reviewed"
        ? await fit((detail) => briefComment(result.report, viewOf(session, result.report), detail))
        : check.title;
    await unless([404, 422], forge.setCheck({ ...check, head, summary }));
  });
}
