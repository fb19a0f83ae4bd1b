import { Superseded } from "../app/jobs.js";
import { failureNotice } from "../app/notices.js";
import { reviewHead } from "../app/review-job.js";
import { PullSession, type Services } from "../app/session.js";
import { messageOf } from "../errors.js";
import type { Report } from "../review/report.js";

/** Reviews a pull request as the App would, under the user's own name. A review that cannot be posted is not lost. */
export function reviewAndPost(services: Services): Promise<{ report: Report; problem?: string }> {
  let finished: Report | undefined;
  const onReport = (report: Report): void => {
    finished = report;
  };
  return PullSession.with({ ...services, onReport }, async (session) => {
    await session.loadPolicy();
    try {
      return { report: await reviewHead(session, { afresh: true }) };
    } catch (error) {
      // The live board must not stay up as if the review were still running.
      if (session.state.running) await session.announce(failureNotice(error, false)).catch(services.onError);
      if (!finished) throw error;
      return {
        report: finished,
        problem: error instanceof Superseded ? "the pull request changed during the review" : messageOf(error),
      };
    }
  });
}
