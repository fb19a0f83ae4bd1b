import { allows, type Caller, type Credentials, covers, isForeign, type Level } from "../app.js";
import type { Deliveries } from "../deliveries.js";
import { found, Refusal, type Reply } from "../http.js";
import type { Installations } from "../installations.js";
import type { FakePull } from "../pull.js";
import type { FakeRepo } from "../repo.js";

/** A request that has passed the OpenAPI check, so `body` has the described shape. */
export interface Call {
  url: URL;
  params: Record<string, string | undefined>;
  body: unknown;
  accept: string;
  caller: Caller;
  credentials: Credentials;
  installations: Installations;
  deliveries: Deliveries;
  repos: FakeRepo[];
}

/** Handlers by method and path, spelled as in the OpenAPI description. */
export type Routes = Record<string, (call: Call) => Reply>;

export function findRepo(repos: FakeRepo[], owner = "", name = "") {
  return repos.find((repo) => `${repo.owner}/${repo.name}`.toLowerCase() === `${owner}/${name}`.toLowerCase());
}

/** The repository in the path, provided that the caller holds `permission` on it. */
export function repoFor(
  { repos, params, caller }: Pick<Call, "repos" | "params" | "caller">,
  permission: string,
  level: Level,
) {
  if (caller.kind === "app") throw new Refusal(401, "Bad credentials");
  const repo = found(findRepo(repos, params.owner, params.repo));
  // A private repository is not admitted to exist.
  if ((repo.private && !isMember(caller, repo)) || isForeign(caller, repo)) throw new Refusal(404, "Not Found");
  if (caller.kind !== "installation") return repo;
  if (allows(caller.grant.permissions, permission, level) && (level === "read" || isMember(caller, repo))) return repo;
  const headers = { "x-accepted-github-permissions": `${permission}=${level}` };
  throw new Refusal(403, "Resource not accessible by integration", { headers });
}

function isMember(caller: Caller, repo: FakeRepo) {
  if (caller.kind === "installation") return covers(caller.grant, repo);
  return caller.kind === "user" && repo.roleOf(caller.user.login) !== "none";
}

export function pullFor(call: Call, level: Level) {
  const number = Number(call.params.pull_number ?? call.params.issue_number);
  return found(repoFor(call, "pull_requests", level).pulls.find((pull) => pull.number === number));
}

export function issueCommentFor(call: Call, level: Level) {
  return commentFor(call, level, (pull) => pull.comments);
}

export function reviewCommentFor(call: Call, level: Level) {
  return commentFor(call, level, (pull) => pull.publishedComments());
}

function commentFor<T extends { id: number }>(call: Call, level: Level, commentsOf: (pull: FakePull) => T[]) {
  const wanted = Number(call.params.comment_id);
  for (const pull of repoFor(call, "pull_requests", level).pulls) {
    const comment = commentsOf(pull).find(({ id }) => id === wanted);
    if (comment) return { pull, comment };
  }
  throw new Refusal(404, "Not Found");
}

export function requireAppJwt({ caller }: Call) {
  if (caller.kind !== "app") throw new Refusal(401, "A JSON web token could not be decoded");
}

export function actor({ caller }: Pick<Call, "caller">) {
  if ("user" in caller) return caller.user;
  throw new Refusal(401, "Requires authentication");
}

export function updatedSince<T extends { updated_at: string }>({ url }: Call, items: T[]) {
  const since = url.searchParams.get("since");
  return items.filter((item) => !since || Date.parse(item.updated_at) >= Date.parse(since));
}
