import { APP, allows, INSTALLATION_ID, keys, manifest, type Permissions, WEBHOOK_SECRET } from "../app.js";
import { found, paged, Refusal } from "../http.js";
import { timestamp, user } from "../records.js";
import { actor, type Call, findRepo, type Routes } from "./route.js";

interface TokenRequest {
  repositories?: string[];
  repository_ids?: number[];
  permissions?: Permissions;
}

const granted = { permissions: manifest.default_permissions, events: manifest.default_events };

export const appRoutes: Routes = {
  "GET /app": (call) => {
    requireAppJwt(call);
    return { status: 200, body: { ...appJson(call), installations_count: 1 } };
  },

  "GET /app/installations": (call) => {
    requireAppJwt(call);
    return paged(call.url, [installationJson(call)]);
  },

  "GET /repos/{owner}/{repo}/installation": (call) => {
    requireAppJwt(call);
    found(findRepo(call.repos, call.params.owner, call.params.repo));
    return { status: 200, body: installationJson(call) };
  },

  "POST /app/installations/{installation_id}/access_tokens": (call) => {
    requireAppJwt(call);
    if (Number(call.params.installation_id) !== INSTALLATION_ID) throw new Refusal(404, "Not Found");
    const request = call.body as TokenRequest;
    const repos = selectRepos(call, request);
    const { token, permissions, expiresAt } = call.credentials.forInstallation(
      narrow(request.permissions),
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

function requireAppJwt({ caller }: Call) {
  if (caller.kind !== "app") throw new Refusal(401, "A JSON web token could not be decoded");
}

function account({ repos }: Call) {
  return repos[0]?.json().owner ?? user("acme");
}

function appJson(call: Call) {
  return { ...APP, ...granted, owner: account(call), html_url: `${call.url.origin}/github-apps/${APP.slug}` };
}

function installationJson(call: Call) {
  const app = { app_id: APP.id, app_slug: APP.slug };
  return { id: INSTALLATION_ID, ...app, ...granted, account: account(call), repository_selection: "all" };
}

function narrow(wanted: Permissions = granted.permissions): Permissions {
  if (Object.entries(wanted).some(([name, level]) => !allows(granted.permissions, name, level))) {
    throw new Refusal(422, "The permissions requested are not granted to this installation.");
  }
  // GitHub adds metadata to every token.
  return { ...wanted, metadata: "read" };
}

function selectRepos({ repos }: Call, { repositories = [], repository_ids = [] }: TokenRequest) {
  const selected = [...repositories, ...repository_ids].map((key) => {
    const repo = repos.find(({ id, name }) => id === key || name === key);
    if (repo) return repo;
    throw new Refusal(422, "At least one repository does not exist or is not accessible to the installation.");
  });
  return selected.length > 0 ? selected : undefined;
}
