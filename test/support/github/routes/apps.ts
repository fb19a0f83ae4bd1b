import { APP, allows, INSTALLATION_ID, keys, type Permissions, WEBHOOK_SECRET } from "../app.js";
import { found, paged, Refusal } from "../http.js";
import { timestamp } from "../records.js";
import type { FakeRepo } from "../repo.js";
import { actor, type Call, findRepo, type Routes, requireAppJwt } from "./route.js";

interface TokenRequest {
  repositories?: string[];
  repository_ids?: number[];
  permissions?: Permissions;
}

export const appRoutes: Routes = {
  "GET /app": (call) => {
    requireAppJwt(call);
    return { status: 200, body: { ...appJson(call), installations_count: call.installations.ids().length } };
  },

  "GET /app/installations": (call) => {
    requireAppJwt(call);
    return paged(
      call.url,
      call.installations.ids().map((id) => call.installations.json(id)),
    );
  },

  "GET /repos/{owner}/{repo}/installation": (call) => {
    requireAppJwt(call);
    const repo = found(findRepo(call.repos, call.params.owner, call.params.repo));
    return { status: 200, body: call.installations.json(repo.installationId) };
  },

  "POST /app/installations/{installation_id}/access_tokens": (call) => {
    requireAppJwt(call);
    const id = found(call.installations.ids().find((id) => id === Number(call.params.installation_id)));
    const request = call.body as TokenRequest;
    const repos = selectRepos(
      call.repos.filter((repo) => repo.installationId === id),
      request,
    );
    const { token, permissions, expiresAt } = call.credentials.forInstallation(
      id,
      narrow(call.installations.permissions, request.permissions),
      repos?.map((repo) => repo.id),
    );
    const selection = { repository_selection: repos ? "selected" : "all", repositories: repos?.map((r) => r.json()) };
    return { status: 201, body: { token, permissions, expires_at: timestamp(expiresAt), ...selection } };
  },

  "POST /app-manifests/{code}/conversions": (call) => {
    const secrets = { pem: keys.privateKey, webhook_secret: WEBHOOK_SECRET, client_secret: "unused-client-secret" };
    return { status: 201, body: { ...appJson(call), client_id: "unused-client-id", ...secrets } };
  },

  "GET /user": (call) => {
    if (call.caller.kind === "installation") throw new Refusal(403, "Resource not accessible by integration");
    return { status: 200, body: actor(call) };
  },
};

function appJson({ installations, url }: Call) {
  const { permissions, events, account } = installations.json(INSTALLATION_ID);
  return { ...APP, permissions, events, owner: account, html_url: `${url.origin}/github-apps/${APP.slug}` };
}

function narrow(granted: Permissions, wanted = granted): Permissions {
  if (Object.entries(wanted).some(([name, level]) => !allows(granted, name, level))) {
    throw new Refusal(422, "The permissions requested are not granted to this installation.");
  }
  // GitHub adds metadata to every token.
  return { ...wanted, metadata: "read" };
}

function selectRepos(repos: FakeRepo[], { repositories = [], repository_ids = [] }: TokenRequest) {
  const selected = [...repositories, ...repository_ids].map((key) => {
    const repo = repos.find(({ id, name }) => id === key || name === key);
    if (repo) return repo;
    throw new Refusal(422, "At least one repository does not exist or is not accessible to the installation.");
  });
  return selected.length > 0 ? selected : undefined;
}
