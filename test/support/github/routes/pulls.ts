import { BOT_LOGIN } from "../app.js";
import { paged, Refusal, Violation } from "../http.js";
import { user } from "../records.js";
import { pullFor, type Routes, repoFor } from "./route.js";

export const pullRoutes: Routes = {
  "GET /repos/{owner}/{repo}/pulls": (call) => {
    const { state = "open", head, base, sort = "created", direction } = Object.fromEntries(call.url.searchParams);
    if (sort !== "created") throw new Violation(`sorting by ${sort} is not implemented`);
    if (head && !head.includes(":")) throw new Violation("GitHub ignores a head that is not written as owner:branch");
    const pulls = repoFor(call, "pull_requests", "read")
      .pulls.filter((pull) => (state === "all" || pull.state === state) && (!base || pull.base === base))
      .filter((pull) => !head || pull.listJson().head.label === head);
    const page = paged(call.url, direction === "asc" ? pulls : pulls.toReversed());
    return { ...page, body: page.body.map((pull) => pull.listJson()) };
  },

  "GET /repos/{owner}/{repo}/pulls/{pull_number}": (call) => ({ status: 200, body: pullFor(call, "read").json() }),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/files": (call) =>
    paged(call.url, pullFor(call, "read").files().slice(0, 3000)),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/commits": (call) => {
    const pull = pullFor(call, "read");
    const commits = pull.log().slice(0, 250);
    return paged(
      call.url,
      commits.map(({ sha, parents, author, message }) => ({
        sha,
        html_url: `${pull.repo.url}/commit/${sha}`,
        commit: { author, message },
        // Null stands for an address that belongs to no account.
        author: author.name === BOT_LOGIN ? user(BOT_LOGIN) : null,
        parents: parents.map((sha) => ({ sha })),
      })),
    );
  },

  "GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls": (call) => {
    const repo = repoFor(call, "pull_requests", "read");
    const sha = repo.resolve(String(call.params.commit_sha));
    if (!sha) throw new Refusal(422, `No commit found for SHA: ${call.params.commit_sha}`);
    // GitHub does not promise to find a fork's pull request from the base repository, so this never does.
    const pulls = repo.pulls.filter((pull) => pull.state === "open" && !pull.fork && pull.commits().includes(sha));
    const page = paged(call.url, pulls);
    return { ...page, body: page.body.map((pull) => pull.listJson()) };
  },
};
