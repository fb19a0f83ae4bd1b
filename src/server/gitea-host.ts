import { createHmac } from "node:crypto";
import type { IncomingMessage } from "node:http";
import * as z from "zod";
import { readWebhookSecret } from "../config/app.js";
import { readGiteaBot } from "../config/gitea.js";
import { openGitea } from "../forge/gitea/gitea.js";
import { readGiteaEvent } from "../pull/gitea-events.js";
import type { Env } from "../repo/git.js";
import { parseJson } from "../util/json.js";
import { isSecret } from "./auth.js";
import type { Host } from "./hosts.js";
import type { WebhookSink } from "./webhooks.js";

const WEBHOOK_PATH = "/api/gitea/webhooks";
const MAX_BODY_BYTES = 5 * 2 ** 20;

const NAME = z.string().regex(/^(?!\.\.?$)[\w.-]+$/);
const PAYLOAD = z.object({ repository: z.object({ id: z.int(), name: NAME, owner: z.object({ login: NAME }) }) });

/** Gitea shows the text among the webhook's recent deliveries. */
type Answer = [status: number, text: string];

/** The sink logs the cause. */
const NOT_STORED: Answer = [500, "The event was not stored. Send it again."];

/** Undefined when no Gitea or Forgejo is set up. */
export function giteaHost(env: Env): Host | undefined {
  const bot = readGiteaBot(env);
  if (!bot) return undefined;
  return {
    name: "gitea",
    secrets: [bot.token],
    open: ({ owner, repo, number }, stopped) => openGitea({ ...bot, owner, repo, number }, stopped),
    listen(sink, { addHandler }) {
      const secret = readWebhookSecret(env, "GITEA_WEBHOOK_SECRET");
      addHandler(async (request, response) => {
        if (request.url?.split("?")[0] !== WEBHOOK_PATH) return false;
        const [status, text] = await receive(request, secret, sink).catch(() => NOT_STORED);
        response.writeHead(status, { "content-type": "text/plain" }).end(`${text}\n`);
        return true;
      });
    },
  };
}

async function receive(request: IncomingMessage, secret: string, sink: WebhookSink): Promise<Answer> {
  const header = (name: string): string =>
    String(request.headers[`x-forgejo-${name}`] ?? request.headers[`x-gitea-${name}`] ?? "");
  if (request.method !== "POST") return [405, "Set the webhook's method to POST."];
  if (!request.headers["content-type"]?.startsWith("application/json"))
    return [415, "Set the webhook's content type to application/json."];
  const body = await readBody(request);
  if (!body) return [413, "The event is too large."];
  const signature = createHmac("sha256", secret).update(body).digest();
  if (!isSecret(Buffer.from(header("signature"), "hex"), signature))
    return [401, "The signature is wrong. The webhook's secret must be the same as GITEA_WEBHOOK_SECRET."];

  const payload = parseJson(body.toString());
  if (payload === undefined) return [400, "The event is not JSON."];
  const delivery = header("delivery") || signature.toString("hex");
  const event = readGiteaEvent(header("event"), payload);
  const repository = PAYLOAD.safeParse(payload).data?.repository;
  if (!event || !repository) return [200, "Nothing to do."];
  const { id: repoId, name: repo, owner } = repository;
  if (!sink.allows(owner.login)) return [200, "This owner is not in CROSSCHECK_ALLOWED_OWNERS."];
  const place = { installation: owner.login.toLowerCase(), repoId, owner: owner.login, repo, number: event.number };
  await sink.receive(`gitea ${delivery}`, { ...event.arrival, pull: { forge: "gitea", ...place } });
  return [200, "Stored."];
}

/** Undefined if it is too large. The rest is then read and dropped, so that the sender gets its answer. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size <= MAX_BODY_BYTES ? Buffer.concat(chunks) : undefined;
}
