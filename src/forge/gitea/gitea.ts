import type { GiteaSettings } from "../../config/gitea.js";
import type { PolicyFile } from "../../config/policy.js";
import type { Remote } from "../../repo/mirror/mirror.js";
import type { Citation } from "../../review/report.js";
import {
  type Check,
  type CiResults,
  type Comment,
  type Forge,
  ForgeError,
  type InlineComment,
  type NewReview,
  type PullAddress,
  type PullRequest,
  type Review,
  unless,
} from "../forge.js";
import { fetchPolicy, type HostedFile, pathAndLines } from "../shared.js";
import { setStatus } from "../statuses.js";
import { GiteaClient } from "./client.js";
import { isDraft } from "./drafts.js";
import { splitDiff } from "./patches.js";
import { createReview, listReviews, withdrawReview } from "./reviews.js";
import { type Authored, fetchOwnUser, type Scope, toComment, type User } from "./scope.js";
import { readCi, statusHost } from "./statuses.js";
import { listInlineComments, listResolved, withNote } from "./threads.js";

const LABEL_COLOUR = "#ededed";

interface Label {
  id: number;
  name: string;
}

interface Repository {
  id: number;
  full_name: string;
  default_branch: string;
  private: boolean;
  html_url: string;
}

interface HostedPull {
  number: number;
  title: string;
  body: string;
  user: User | null;
  state: string;
  draft?: boolean;
  merge_base: string;
  labels: Label[] | null;
  head: { sha: string; ref: string; repo: Repository | null };
  base: { ref: string; repo: Repository };
}

/** One pull request on Gitea or Forgejo. The token may be a user's or a workflow's. Requests end when `stopped` aborts. */
export function openGitea(pull: GiteaSettings & PullAddress, stopped?: AbortSignal): Forge {
  return new Gitea({ ...pull, url: pull.url.replace(/\/+$/, "") }, stopped);
}

function encodePath(...parts: readonly string[]): string {
  return parts.map(encodeURIComponent).join("/");
}

class Gitea implements Forge {
  readonly suggestions = false;
  readonly closesFromAnyBranch = true;
  readonly repliesInThreads = false;
  readonly #where: GiteaSettings & PullAddress;
  readonly #api: GiteaClient;
  readonly #scope: Scope;
  #self?: Promise<User>;

  constructor(where: GiteaSettings & PullAddress, stopped?: AbortSignal) {
    this.#where = where;
    this.#api = new GiteaClient(where, stopped);
    const repo = `/repos/${encodePath(where.owner, where.repo)}`;
    this.#scope = {
      api: this.#api,
      repo,
      pull: `${repo}/pulls/${where.number}`,
      issue: `${repo}/issues/${where.number}`,
      self: () => (this.#self ??= fetchOwnUser(this.#api)),
    };
  }

  async pull(): Promise<PullRequest> {
    const hosted = await this.#hostedPull();
    const { number, title, body, user, state, labels, head, base } = hosted;
    const { url, owner, repo } = this.#where;
    return {
      number,
      title,
      description: body,
      author: user?.login ?? "Ghost",
      open: state === "open",
      draft: isDraft(hosted),
      labels: labels?.map(({ name }) => name) ?? [],
      head: head.sha,
      headBranch: head.ref,
      baseBranch: base.ref,
      defaultBranch: base.repo.default_branch,
      // Any reader can open a pull request by pushing to `refs/for/`. It has no branch, and earns no more trust than a fork.
      fromFork: head.repo?.id !== base.repo.id || head.ref.startsWith("refs/"),
      publicRepo: !base.repo.private,
      repo: base.repo.full_name,
      // Git sends the token there, so the address is not the host's to choose.
      cloneUrl: `${url}/${encodePath(owner, repo)}.git`,
      webUrl: base.repo.html_url,
    };
  }

  remote({ cloneUrl }: PullRequest): Remote {
    return { url: cloneUrl, token: async () => this.#where.token };
  }

  /** Gitea works the merge base out in the background, so while pushes can still come, it may be an earlier head's. */
  async mergeBase({ open }: PullRequest): Promise<string | undefined> {
    return open ? undefined : (await this.#hostedPull()).merge_base || undefined;
  }

  async policyFile(from: "own" | "owner", { publicRepo }: PullRequest): Promise<PolicyFile | undefined> {
    const { owner, repo } = this.#where;
    const name = from === "own" ? repo : ".github";
    const home = `/repos/${encodePath(owner, name)}`;
    // A renamed repository answers with a redirect.
    const shared = from === "owner" && (await unless([301, 307, 404], this.#api.get<Repository>(home)));
    if (shared === undefined) return undefined;
    return fetchPolicy(`${owner}/${name}`, shared !== false && shared.private && publicRepo, async (path) => {
      const file = await unless([404], this.#api.get<HostedFile | unknown[]>(`${home}/contents/${path}`));
      // An empty repository answers every path with an empty list.
      return Array.isArray(file) ? undefined : file;
    });
  }

  async commitMessages(): Promise<string[]> {
    const path = `${this.#scope.pull}/commits?files=false&verification=false`;
    const newestFirst = await unless([404], this.#api.list<{ sha: string; commit: { message: string } }>(path));
    return newestFirst?.map(({ commit }) => commit.message.trimEnd()).reverse() ?? [];
  }

  async issue(number: number): Promise<string | undefined> {
    const path = `${this.#scope.repo}/issues/${number}`;
    const issue = await unless([403, 404], this.#api.get<{ title: string; body: string }>(path));
    return issue && `${issue.title}\n\n${issue.body}`;
  }

  ci(head: string): Promise<CiResults> {
    return readCi(this.#scope, head);
  }

  async login(): Promise<string> {
    return (await this.#scope.self()).login;
  }

  /** Only a repository's administrators may look other users up. For anyone else, the operator's list decides. */
  async canWrite(login: string): Promise<boolean> {
    const path = `${this.#scope.repo}/collaborators/${encodePath(login)}/permission`;
    const answer = await unless([403, 404], this.#api.get<{ permission: string }>(path));
    if (answer) return ["owner", "admin", "write"].includes(answer.permission);
    return this.#where.commanders?.some((name) => name.toLowerCase() === login.toLowerCase()) ?? false;
  }

  permalink({ webUrl }: PullRequest, commit: string, citation: Citation): string {
    return `${webUrl}/src/commit/${commit}/${pathAndLines(citation, "?display=source")}`;
  }

  async comments(): Promise<Comment[]> {
    const all = await this.#api.list<Authored>(`${this.#scope.issue}/comments`);
    return Promise.all(all.map((comment) => toComment(this.#scope, comment)));
  }

  async createComment(body: string): Promise<Comment> {
    // A token that cannot tell its own comments fails here, before it has left one that it would never find again.
    await this.#scope.self();
    return toComment(this.#scope, await this.#api.send("POST", `${this.#scope.issue}/comments`, { body }));
  }

  async updateComment(id: number, body: string): Promise<void> {
    await this.#api.send("PATCH", `${this.#scope.repo}/issues/comments/${id}`, { body });
  }

  async acknowledge({ id }: { id: number }): Promise<void> {
    await this.#api.send("POST", `${this.#scope.repo}/issues/comments/${id}/reactions`, { content: "eyes" });
  }

  async patches(): Promise<Map<string, string>> {
    return splitDiff(await this.#api.text(`${this.#scope.pull}.diff`));
  }

  inlineComments(): Promise<InlineComment[]> {
    return listInlineComments(this.#scope);
  }

  /** The API has no replies. Our own comment gets a note at its end; anyone else is answered in the conversation. */
  async reply({ id, own, url }: InlineComment, text: string): Promise<void> {
    if (own) return this.updateComment(id, await withNote(this.#scope, id, text));
    const body = `${text}\n\n<sub>In reply to [a comment on the code](${url}).</sub>`;
    // After a failure the caller looks for the reply among the inline comments, where it is not.
    if (!(await this.comments()).some((comment) => comment.own && comment.body === body))
      await this.createComment(body);
  }

  resolvedThreads(): Promise<Map<number, string>> {
    return listResolved(this.#scope);
  }

  /** The API cannot resolve a conversation. */
  async resolveThread(): Promise<void> {}

  reviews(): Promise<Review[]> {
    return listReviews(this.#scope);
  }

  createReview(review: NewReview): Promise<void> {
    return createReview(this.#scope, review);
  }

  withdrawReview(review: Review, reason: string): Promise<void> {
    return withdrawReview(this.#scope, review, reason);
  }

  async setCheck(check: Check): Promise<void> {
    await setStatus(statusHost(this.#scope, this.#where.number), check);
  }

  async setLabel(name: string, present: boolean): Promise<void> {
    const path = `${this.#scope.issue}/labels`;
    const named = (labels: Label[] | null): Label | undefined => labels?.find((label) => label.name === name);
    if (!present) {
      const label = named(await this.#api.get(path));
      // Sent even for a label that is not there, which is how the Action learns whether its token may write.
      await unless([404, 422], this.#api.send("DELETE", `${path}/${label?.id ?? 0}`));
    } else if (!named(await this.#api.send("POST", path, { labels: [name] }))) {
      // Gitea passes over a name that neither the repository nor its organisation has.
      const { id } = await this.#api.send<Label>("POST", `${this.#scope.repo}/labels`, { name, color: LABEL_COLOUR });
      await this.#api.send("POST", path, { labels: [id] });
    }
  }

  async setThumbsUp(present: boolean): Promise<void> {
    await this.#api.send(present ? "POST" : "DELETE", `${this.#scope.issue}/reactions`, { content: "+1" });
  }

  /** Gitea takes no expected head, but it does refuse if a file is no longer the blob that it was at that head. */
  async commit(
    { head, headBranch }: PullRequest,
    message: string,
    changed: ReadonlyMap<string, Buffer>,
  ): Promise<string> {
    const contents = `${this.#scope.repo}/contents`;
    const files = await Promise.all(
      [...changed].map(async ([path, bytes]) => {
        const at = `${contents}/${encodePath(...path.split("/"))}?ref=${head}`;
        const sha = (await unless([404], this.#api.get<{ sha: string }>(at)))?.sha;
        return { operation: sha ? "update" : "create", path, sha, content: bytes.toString("base64") };
      }),
    );
    if ((await this.#hostedPull()).head.sha !== head) throw new ForgeError(409, "The branch has a newer commit.");
    const change = { branch: headBranch, message, files };
    return (await this.#api.send<{ commit: { sha: string } }>("POST", contents, change)).commit.sha;
  }

  #hostedPull(): Promise<HostedPull> {
    return this.#api.get(this.#scope.pull);
  }
}
