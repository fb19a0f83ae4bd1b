import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { parse } from "yaml";
import { readListener } from "../config/app.js";
import { apiUrl, createClient, siteUrl } from "../forge/github/client.js";
import { type Html, html } from "../render/html/html.js";
import type { Env } from "../repo/git.js";
import { readAsset } from "../util/assets.js";
import { messageOf, UsageError } from "../util/errors.js";
import { isSecret } from "./auth.js";
import { credentialLines, prepareEnvFile, saveCredentials } from "./env-file.js";

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
  // The page's address holds the token.
  "referrer-policy": "strict-origin",
};

interface Page {
  status: number;
  body: Html;
  location?: string;
}

const REFUSED: Page = { status: 403, body: html`<p>Open the link that <code>crosscheck serve</code> printed.</p>` };
const USED: Page = { status: 409, body: html`<p>An App has already been registered. Restart the server.</p>` };

/** Serves GitHub's manifest flow for one App, until `stop` is called. Its link has a token, which only the terminal shows. */
export async function offerRegistration(
  env: Env,
  publicUrl: string | undefined,
  say: (line: string) => void,
): Promise<{ stop(): Promise<void> }> {
  const { host, port, webhookPath, webhookProxy } = readListener(env);
  const own = `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const address = publicUrl?.replace(/\/+$/, "") ?? own;
  const manifest = {
    ...parse(readAsset("app.yml")),
    url: address,
    hook_attributes: { url: webhookProxy ?? address + webhookPath },
  };
  const [token, state] = [randomBytes(24).toString("hex"), randomBytes(24).toString("hex")];
  let used = false;
  await prepareEnvFile(env, say);

  async function answer(request: IncomingMessage): Promise<Page> {
    const { pathname, searchParams: query } = new URL(request.url ?? "/", "http://localhost");
    if (pathname === "/ping") return { status: 200, body: html`PONG` };
    if (pathname === "/probot" && isSecret(query.get("token") ?? "", token))
      return used ? USED : form(env, state, { ...manifest, redirect_url: `${originOf(request)}/probot/setup` });
    if (pathname !== "/probot/setup" || !isSecret(query.get("state") ?? "", state)) return REFUSED;
    if (used) return USED;
    used = true;
    return register(env, query.get("code") ?? "", say).catch((error: unknown) => {
      // GitHub keeps the code for an hour, so the App is not lost yet.
      used = false;
      const text = `GitHub did not hand over the App's credentials: ${messageOf(error)}. Reload the page to try again.`;
      say(text);
      return { status: 502, body: html`<p>${text}</p>` };
    });
  }

  const server = createServer(async (request, response) => {
    const { status, body, location } = await answer(request).catch(() => REFUSED);
    response.writeHead(status, { ...HEADERS, ...(location && { location }) });
    response.end(`<!doctype html><html lang="en"><title>Crosscheck</title><h1>Crosscheck</h1>${body}</html>`);
  });
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new UsageError(`Cannot listen on ${host}:${port} (${messageOf(error)}). Set HOST or PORT.`);
  });
  say(`No GitHub App is set up yet. Open ${own}/probot?token=${token} to register one.`);
  if (!publicUrl && !webhookProxy)
    say(
      "GitHub must be able to reach this server: first set CROSSCHECK_PUBLIC_URL to its public address, or WEBHOOK_PROXY_URL to a relay.",
    );
  return {
    async stop() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function form(env: Env, state: string, manifest: object): Page {
  const owner = env.GH_ORG ? `/organizations/${encodeURIComponent(env.GH_ORG)}` : "";
  const body = html`<p>Register a private GitHub App for ${env.GH_ORG || "your own account"}. GitHub lets you name it, and then asks where to install it.</p>
<form method="post" action="${siteUrl(env)}${owner}/settings/apps/new?state=${state}">
<input type="hidden" name="manifest" value="${JSON.stringify(manifest)}">
<button>Register GitHub App</button>
</form>`;
  return { status: 200, body };
}

/** Throws only if GitHub gave no credentials. It gives them once, so those that cannot be saved are shown. */
async function register(env: Env, code: string, say: (line: string) => void): Promise<Page> {
  const { data: app } = await createClient(apiUrl(env), async () => undefined).rest.apps.createFromManifest({ code });
  const lines = credentialLines(app);
  const install = `${app.html_url}/installations/new`;
  try {
    const file = await saveCredentials(env, lines, say);
    say(`Saved the credentials of App ${app.id} in ${file}. Set the models, and restart the server.`);
    return { status: 302, body: html`<p><a href="${install}">Install the App</a></p>`, location: encodeURI(install) };
  } catch (error) {
    const text = `App ${app.id} is registered, but its credentials were not saved. ${messageOf(error)}`;
    say(`${text} Copy them from the browser, or make a new key and webhook secret on the App's settings page.`);
    const body = html`<p>${text}</p>
<p>Copy these variables into the server's environment now. They are shown only once.</p>
<pre>${lines}</pre>
<p>Then <a href="${install}">install the App</a>, and restart the server.</p>`;
    return { status: 500, body };
  }
}

/** Where the browser reached us, which behind a tunnel or a proxy is not where we listen. */
function originOf({ headers }: IncomingMessage): string {
  const first = (name: string): string | undefined => headers[name]?.toString().split(",")[0]?.trim();
  return `${first("x-forwarded-proto") ?? "http"}://${first("x-forwarded-host") ?? headers.host}`;
}
