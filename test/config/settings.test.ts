import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { loadSettings } from "../../src/config/settings.js";
import { LIMITS } from "../../src/util/limits.js";
import { cleanEnv, tempDir } from "../support/fixtures.js";

const FILE = "models: [box/alpha]\nproviders:\n  box:\n    url: http://127.0.0.1:9/v1\n";

function load(content: string | Buffer, variables = {}) {
  const file = path.join(tempDir(), "settings.yml");
  writeFileSync(file, content);
  return loadSettings(cleanEnv(variables), file);
}

describe("settings", () => {
  it.each([
    ["a byte order mark and CRLF", `\ufeff${FILE.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${FILE}`, "utf16le")],
    ["a comment in Latin-1", Buffer.from(`# Für Käufer\n${FILE}`, "latin1")],
    ["other letter case", FILE.replace("models", "Models").replace("url", "URL").replace("box:", "Box:")],
    ["one value for a list", FILE.replace(/[[\]]/g, "")],
    ["a pasted endpoint", FILE.replace("/v1", "/v1/chat/completions")],
  ])("are read with %s", (_, content) => {
    expect(load(content).panel).toMatchObject([{ id: "box/alpha", provider: { url: "http://127.0.0.1:9/v1" } }]);
  });

  it.each([
    [Buffer.from(`${FILE}data_dir: /srv/büro`, "latin1"), "line 5: is not UTF-8. Save the file as UTF-8."],
    [Buffer.from(FILE, "utf16le"), "is not a text file. Save it as UTF-8."],
  ])("are refused in an encoding that would change them (%#)", (content, message) => {
    expect(() => load(content)).toThrow(message);
  });

  it("pass a model's body on as YAML reads it", () => {
    const body = "    body:\n      temperature: 1.000\n      stop:\n        - Well, then";

    const { panel } = load(`${FILE}model_settings:\n  box/alpha:\n${body}`);

    expect(panel[0]?.body).toEqual({ temperature: 1, stop: ["Well, then"] });
  });

  it("are found in the user's folder as .yaml too", () => {
    const env = cleanEnv();
    mkdirSync(path.join(env.XDG_CONFIG_HOME, "crosscheck"));
    writeFileSync(path.join(env.XDG_CONFIG_HOME, "crosscheck/settings.yaml"), FILE);

    expect(loadSettings(env).panel).toMatchObject([{ id: "box/alpha" }]);
  });

  it("give way to variables, quoted or not, but not to empty ones", () => {
    const variables = { CROSSCHECK_MODELS: '"box/org/beta:8b, box/gamma,"', CROSSCHECK_MAX_USD: "" };

    const { panel, budget } = load(`${FILE}max_usd: 2.50`, variables);

    expect(panel.map(({ name }) => name)).toEqual(["org/beta:8b", "gamma"]);
    expect(budget.usd).toBe(2.5);
  });

  it.each([
    ["max_tokens: 500.000", "line 5: `max_tokens` must be a whole number, 1 or more, with no unit or separator."],
    ["max_tokens: 500,000", "line 5: `max_tokens` must be a whole number"],
    ["max_usd: $5", "line 5: `max_usd` must be a number"],
    ["    api_key: abc", "line 5: `providers.box.api_key` is not a known key. Use one of: url, key,"],
    ["model_settings:\n  box/alpha:\n    Context: 32k", 'line 7: `model_settings["box/alpha"].context` must be'],
    ["#".repeat(LIMITS.configBytes), "is over the limit of 256 KiB."],
  ])("are refused with the file, the key and the fix (%#)", (line, message) => {
    expect(() => load(FILE + line)).toThrow(`settings.yml: ${message}`);
  });

  it.each([
    [{ CROSSCHECK_MAX_TOKENS: "500.000" }, "CROSSCHECK_MAX_TOKENS must be a whole number"],
    [{ CROSSCHECK_MODELS: "alpha" }, "Write provider/model"],
    [{ CROSSCHECK_MODELS: "other/alpha" }, "Set CROSSCHECK_PROVIDER_OTHER_URL"],
  ])("name the variable to mend: %j", (variables, message) => {
    expect(() => load(FILE, variables)).toThrow(message);
  });

  it.each(['    key: "dummy-secret', "    key: dummy-secret: x", "    key: *dummy-secret", "    key: !dummy-secret x"])(
    "never repeat a key in an error: %s",
    (line) => {
      expect(() => load(FILE + line)).toThrow(/^(?!.*dummy-secret).*settings\.yml: /s);
    },
  );
});

describe("unknown variables", () => {
  it.each([
    ["CROSSCHECK_MAXUSD", "Did you mean CROSSCHECK_MAX_USD?"],
    ["crosscheck_max_tokens", "Did you mean CROSSCHECK_MAX_TOKENS?"],
    ["CROSSCHECK_BUDGET", "Did you mean CROSSCHECK_MAX_USD?"],
    ["CROSSCHECK_DAILY_USD_LIMIT", "Did you mean CROSSCHECK_MAX_DAILY_USD?"],
    ["CROSSCHECK_PR_TOKENS_CAP", "Did you mean CROSSCHECK_MAX_PR_TOKENS?"],
    ["CROSSCHECK_NEVER_SEND", "under `never_send`"],
  ])("stop everything if they look like a limit, as %s does", (name, fix) => {
    expect(() => load(FILE, { [name]: "1" })).toThrow(fix);
  });

  it.each([
    "CROSSCHECK_SERVICE_HOST",
    "CROSSCHECK_LIMITER_PORT_80_TCP",
    "CROSSCHECK_PROVIDER_MINIMAX_CONCURRENCY",
    "CROSSCHECK_CAPTURE",
  ])("only warn otherwise, as for %s", (name) => {
    expect(load(FILE, { [name]: "1" }).warnings).toEqual([
      expect.stringContaining(`${name} is set, and has no effect`),
    ]);
  });
});
