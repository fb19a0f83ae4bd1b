import { readAppCredentials, readWebhookSecret } from "../config/app.js";
import { GitHubApp } from "../forge/github/app.js";
import { apiUrl } from "../forge/github/client.js";
import { readEvent } from "../pull/github-events.js";
import type { Env } from "../repo/git.js";
import { STORE_WITHIN_MS, within } from "../util/waiting.js";
import type { Host } from "./hosts.js";
import type { WebhookSink } from "./webhooks.js";

type Event = ReturnType<typeof readEvent>;
type Payload = { repository?: { id: number; name: string; owner: { login: string } }; installation?: { id: number } };

/** Undefined when no GitHub App is set up. */
export function gitHubHost(env: Env): Host | undefined {
  const credentials = readAppCredentials(env);
  if (!credentials) return undefined;
  const app = new GitHubApp(credentials, apiUrl(env));
  return {
    name: "github",
    secrets: [credentials.privateKey],
    open: (pull, stopped) => app.open(pull, stopped),
    recover: (stopped, since) => app.redeliverFailed(stopped, since),
    listen(sink, { probot }) {
      readWebhookSecret(env);
      probot.on(
        [
          "pull_request",
          "issue_comment",
          "pull_request_review_comment",
          "pull_request_review_thread",
          "check_run",
          "merge_group",
        ],
        ({ id, name, payload }) => receive(sink, id, payload, readEvent(name, id, payload)),
      );
      // "Re-run all checks" names no pull request for a fork, but our own check runs on that commit do.
      probot.on("check_suite.rerequested", async ({ id, payload }) => {
        const { check_suite: suite, repository, installation, sender } = payload;
        if (!installation || !sink.allows(repository.owner.login)) return;
        // In a fork, these include pull requests made to its upstream.
        const named = suite.pull_requests
          .filter((pull) => (pull.base?.repo?.id ?? repository.id) === repository.id)
          .map((pull) => pull.number);
        const where = { owner: repository.owner.login, repo: repository.name };
        const numbers =
          named.length > 0
            ? named
            : await within(STORE_WITHIN_MS, app.pullsChecked(installation.id, where, suite.head_sha));
        const arrival = { type: "rerun", delivery: id, author: sender.login } as const;
        await Promise.all(numbers.map((number) => receive(sink, `${id}#${number}`, payload, { number, arrival })));
      });
      probot.on("installation.deleted", ({ payload }) =>
        sink.forget({ forge: "github", installation: String(payload.installation.id) }),
      );
      probot.on("installation_repositories.removed", ({ payload }) =>
        sink.forget(
          { forge: "github", installation: String(payload.installation.id) },
          payload.repositories_removed.flatMap(({ id }) => id ?? []),
        ),
      );
    },
  };
}

async function receive(
  sink: WebhookSink,
  id: string,
  { repository, installation }: Payload,
  event: Event,
): Promise<void> {
  if (!event || !repository || !installation) return;
  const { id: repoId, name: repo, owner } = repository;
  const place = { installation: String(installation.id), repoId, owner: owner.login, repo, number: event.number };
  await sink.receive(id, { ...event.arrival, pull: { forge: "github", ...place } });
}
