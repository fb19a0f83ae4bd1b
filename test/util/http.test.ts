import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net, { type AddressInfo } from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { httpFetch } from "../../src/util/http.js";
import { connect, connectTo, ending, steadyClock } from "../models/harness.js";
import { tempDir } from "../support/fixtures.js";
import { shortenWaits } from "../support/mocks.js";
import { findProgram, runsWith } from "../support/programs.js";

shortenWaits();

const run = promisify(execFile);
const source = (file: string) => JSON.stringify(new URL(`../../src/${file}.ts`, import.meta.url));
const LOGIN = `Basic ${btoa("me:p@ss")}`;

afterEach(() => vi.unstubAllEnvs());

async function listen(server: http.Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Wants a login, and leads only to loopback. */
async function startProxy() {
  const seen: string[] = [];
  const tunnels: net.Socket[] = [];
  const server = http.createServer((request, response) => {
    const { method, headers, url = "" } = request;
    if (headers["proxy-authorization"] !== LOGIN) return void response.writeHead(407).end();
    const { host, port, pathname } = new URL(url);
    seen.push(`${method} ${host}`);
    const options = { host: "127.0.0.1", port, path: pathname, method, headers };
    request.pipe(
      http.request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers))),
    );
  });
  server.on("connect", ({ url = "", headers }, socket) => {
    socket.on("error", () => {});
    if (headers["proxy-authorization"] !== LOGIN)
      return void socket.end('HTTP/1.1 407 Log in\r\nProxy-Authenticate: Basic realm="x"\r\nConnection: close\r\n\r\n');
    const onward = net.connect(Number(url.split(":")[1]), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    tunnels.push(onward);
    socket.pipe(onward.on("error", () => {})).pipe(socket);
  });
  const host = await listen(server);
  return { seen, tunnels, host, url: `http://me:p%40ss@${host}` };
}

it("gives models, code hosts, registries and git one proxy, one NO_PROXY and one private CA", async ({ skip }) => {
  skip(!runsWith("OpenSSL", () => findProgram(["openssl"])));
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => path.join(tempDir(), name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1";
  await run("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]);
  const routes: Record<string, string> = {};
  const serve = ({ url = "", headers, socket }: http.IncomingMessage, response: http.ServerResponse) => {
    const through = proxy.tunnels.some(({ localPort }) => localPort === socket.remotePort);
    routes[headers.host + url.replace(/\?.*/, "")] = through ? "proxy" : "direct";
    response.setHeader("content-type", url.includes("/info/refs") ? "text/plain" : "application/json");
    response.end(url.includes("/info/refs") ? `${"a".repeat(40)}\trefs/heads/main\n` : '{"data":[]}');
  };
  const server = () => listen(https.createServer({ key: readFileSync(key), cert: readFileSync(cert) }, serve));
  const [proxy, outside, inside] = await Promise.all([startProxy(), server(), server()]);
  const script = `
    import { listModels } from ${source("models/listing")};
    import { download } from ${source("packages/download")};
    import { git, isolatedEnv } from ${source("repo/git")};
    import { createClient } from ${source("forge/github/client")};
    const { signal } = new AbortController();
    for (const url of process.argv.slice(1)) {
      await listModels({ url }, signal);
      await createClient(url, async () => "token").request("GET /thing");
      await download(url, new URL(url), signal);
      console.log(await git(["ls-remote", "--heads", url], { env: isolatedEnv("none") }));
    }`;
  const args = ["--import=tsx", "--input-type=module", "--eval", script, `https://${outside}`, `https://${inside}`];
  const env = { PATH: process.env.PATH, HTTPS_PROXY: proxy.url, NO_PROXY: inside, NODE_EXTRA_CA_CERTS: cert };

  expect((await run(process.execPath, args, { env })).stdout.match(/refs\/heads\/main/g)).toHaveLength(2);
  for (const path of ["/models", "/thing", "/", "/info/refs"])
    expect([path, routes[outside + path], routes[inside + path]]).toEqual([path, "proxy", "direct"]);
  await expect(httpFetch(`https://${inside}`)).rejects.toMatchObject({
    cause: { code: "DEPTH_ZERO_SELF_SIGNED_CERT" },
  });
});

it("sends plain HTTP to the proxy without a tunnel, and reports a refused login as unreachable", async () => {
  const [proxy, { newReview, server }] = await Promise.all([startProxy(), connect()]);
  vi.stubEnv("no_proxy", "other.test");
  vi.stubEnv("http_proxy", proxy.url);
  expect(ending(await newReview()())).toBe("done");
  expect(proxy.seen).toEqual([`POST ${new URL(server.url).host}`]);

  vi.stubEnv("http_proxy", proxy.host);
  expect(await newReview()()).toMatchObject({
    failure: { kind: "connection", detail: expect.stringContaining("407") },
    usage: { calls: 0 },
  });
});

it.each([
  ["that the proxy never answers for is not booked", "https", 0],
  ["that has gone through the proxy is booked", "http", 1],
])("a request %s when its time is up", async (_, scheme, booked) => {
  steadyClock();
  const silent = http.createServer().on("connect", (_request, socket) => onTestFinished(() => void socket.destroy()));
  const host = await listen(silent);
  vi.stubEnv("no_proxy", "other.test");
  vi.stubEnv(`${scheme}_proxy`, host);
  const { ask } = connectTo(`${scheme}://${host}`, { env: { CROSSCHECK_TIMEOUT: "1" } });

  expect(await ask()).toMatchObject({ failure: { kind: "timeout" }, usage: { calls: booked } });
});
