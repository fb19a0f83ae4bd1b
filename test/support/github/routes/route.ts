import { allows, type Caller, type Credentials, covers, type Level } from "../app.js";
import { found, Refusal, type Reply } from "../http.js";
import type { FakeRepo } from "../repo.js";

/** A request that has passed the OpenAPI check, so `body` has the described shape. */
export interface Call {
  url: URL;
  params: Record<string, string | undefined>;
  body: unknown;
  accept: string;
  caller: Caller;
  credentials: Credentials;
  repos: FakeRepo[];
}

/** Handlers by method and path, spelled as in the OpenAPI description. */
export type Routes = Record<string, (call: Call) => Reply>;

export function findRepo(repos: FakeRepo[], owner = "", name = "") {
  return repos.find((repo) => `${repo.owner}/${repo.name}`.toLowerCase() === `${owner}/${name}`.toLowerCase());
}

/** The repository in the path, provided that the caller holds `permission` on it. */
export function repoFor({ repos, params, caller }: Call, permission: string, level: Level) {
  if (caller.kind === "app") throw new Refusal(401, "Bad credentials");
  const repo = found(findRepo(repos, params.owner, params.repo));
  // A private repository is not admitted to exist.
  if (repo.private && !isMember(caller, repo)) throw new Refusal(404, "Not Found");
  if (caller.kind !== "installation") return repo;
  if (allows(caller.grant.permissions, permission, level) && (level === "read" || isMember(caller, repo))) return repo;
  const headers = { "x-accepted-github-permissions": `${permission}=${level}` };
  throw new Refusal(403, "Resource not accessible by integration", { headers });
}

function isMember(caller: Caller, repo: FakeRepo) {
  if (caller.kind === "installation") return covers(caller.grant, repo.id);
  return caller.kind === "user" && repo.roleOf(caller.user.login) !== "none";
}

export function pullFor(call: Call, level: Level) {
  const number = Number(call.params.pull_number ?? call.params.issue_number);
  return found(repoFor(call, "pull_requests", level).pulls.find((pull) => pull.number === number));
}

export function actor({ caller }: Call) {
  if ("user" in caller) return caller.user;
  throw new Refusal(401, "Requires authentication");
}

export function updatedSince<T extends { updated_at: string }>({ url }: Call, items: T[]) {
  const since = url.searchParams.get("since");
  return items.filter((item) => !since || Date.parse(item.updated_at) >= Date.parse(since));
}
