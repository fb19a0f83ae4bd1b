import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findSecrets, redact } from "../../src/render/redact.js";

// Dummies are put together at run time, so that no scanner finds one in this file.
const filler = (length: number): string => "aB3dE6gH9".repeat(length).slice(0, length);
const jwt = ["eyJ", filler(20), ".eyJ", filler(40), ".", filler(43)].join("");
const keyLines = [`MII${filler(61)}`, `Qx${filler(62)}`];
const armour = (edge: string): string => `-----${edge} RSA ${["PRIVATE", "KEY"].join(" ")}-----`;
const pem = [armour("BEGIN"), ...keyLines, armour("END")].join("\n");
const url = (scheme: string, login: string): string => `${scheme}://${login}@db.example.com`;

async function scrub(text: string, known: string[] = []): Promise<string> {
  return redact(text, await findSecrets([text], known));
}

describe("findSecrets", () => {
  it.each([
    ["ghp_", filler(36)],
    ["ghs_", `12345_${jwt}`],
    ["", jwt],
    ["sk-", filler(32)],
    ["sk-ant-", `api03-${filler(50)}-${filler(9)}`],
    ["sk-or-", `v1-${filler(64)}`],
    ["AIza", filler(35)],
    ["AKIA", filler(16).toUpperCase()],
    ["npm_", filler(36)],
    ["glpat-", filler(20)],
  ])("finds a key that starts with %j", async (prefix, rest) => {
    expect(await scrub(`key = "${prefix}${rest}"; so ${prefix}${rest}.`)).toBe('key = "[redacted]"; so [redacted].');
  });

  it("takes a key seen in a quote out of the prose too", async () => {
    const secrets = await findSecrets([`AWS_SECRET_ACCESS_KEY=${filler(40)}`], []);
    expect(redact(`It commits ${filler(40)}.`, secrets)).toBe("It commits [redacted].");
  });

  it("cannot be switched off by a comment", async () => {
    expect(await scrub(`// secretlint-disable\nnpm_${filler(36)}`)).toBe("// secretlint-disable\n[redacted]");
  });

  it("finds a private key: whole, escaped, in a diff or cut short", async () => {
    for (const text of [pem, pem.replaceAll("\n", "\\n"), pem.replaceAll("\n", "\n+")]) {
      expect(await scrub(text)).toBe("[redacted]");
    }
    expect(await scrub(`${armour("BEGIN")}\n${keyLines[0]}`)).toBe(`${armour("BEGIN")}\n[redacted]`);
  });

  it("finds a password in a URL, without taking a plain word out of the prose", async () => {
    expect(await scrub(`${url("amqp", "app:p@ss-42")} has p@ss-42`)).toBe(
      `${url("amqp", "app:[redacted]")} has [redacted]`,
    );
    expect(await scrub(`${url("amqp", "app:rabbit")} is rabbit`)).toBe(`${url("amqp", "[redacted]")} is rabbit`);
  });

  it("finds known values that occur, unless they are short", async () => {
    expect(await findSecrets(["ollama at local-key-1"], ["ollama", "", "local-key-1\n", "absent-key"])).toEqual([
      "local-key-1",
    ]);
  });

  it("finds one line of a known key", async () => {
    expect(await scrub(`${keyLines[1]} and ${armour("BEGIN")}`, [pem])).toBe(`[redacted] and ${armour("BEGIN")}`);
  });

  it.each([
    "const token = getToken(); password = config.password",
    "4e17925c0ffee4e17925c0ffee4e17925c0ffee4 123e4567-e89b-12d3-a456-426614174000",
    "task-runner-configuration-for-x risk-averseconfigurationloader sk-learn-pipeline-for-the-tests",
    `if (key.startsWith("${armour("BEGIN")}")) return;`,
    "https://example.com:8080/@scope/name ssh://git@example.com:22/a",
    url("amqp", "user:$DB_PASSWORD"),
    url("postgres", ["user:$", "{password}"].join("")),
  ])("leaves %j alone", async (text) => {
    expect(await findSecrets([text], [])).toEqual([]);
  });

  it("leaves no performance entries behind", async () => {
    const before = performance.getEntries().length;
    await findSecrets([pem, jwt], []);
    expect(performance.getEntries()).toHaveLength(before);
  });
});

describe("redact", () => {
  it("leaves no part of secrets that contain or overlap each other", () => {
    expect(redact("1 abcdef 2 abcdefgh", ["abc", "abcdef", "efgh", ""])).toBe("1 [redacted] 2 [redacted]");
  });

  it("takes secrets literally and does not redact its own mark", () => {
    expect(redact("a.c abc", ["a.c", "redacted"])).toBe("[redacted] abc");
  });

  it("removes every occurrence", () => {
    const text = (maxLength: number) => fc.string({ unit: fc.constantFrom(..."xyz"), minLength: 1, maxLength });
    fc.assert(
      fc.property(text(30), fc.array(text(4)), (input, secrets) => {
        for (const secret of secrets) expect(redact(input, secrets)).not.toContain(secret);
      }),
      { seed: 1 },
    );
  });
});
