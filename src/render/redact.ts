const SHORTEST_KNOWN = 8;

// secretlint wants exact lengths and knows few model providers; these go by prefix.
const TOKEN_SHAPES = [
  /gh[pousr]_(?:\d+_eyJ[\w.-]*[\w-]|[A-Za-z0-9]{30,})/,
  /github_pat_[A-Za-z0-9]{20,}_\w+/,
  /eyJ[\w-]{8,2000}\.eyJ[\w-]+\.[\w-]*/,
  /sk-[\w-]{0,80}?\w{20}[\w-]*/,
  /[sr]k_live_[A-Za-z0-9]{20,}/,
  /(?:xai-|pplx-|gsk_|hf_)[A-Za-z0-9]{30,}/,
  /AIza[\w-]{30,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
];
// A token starts a word, or follows an escape such as `\n` in a string literal.
const TOKEN = new RegExp(
  `(?:(?<![A-Za-z0-9])|(?<=\\\\[nrt]))(?:${TOKEN_SHAPES.map((shape) => shape.source).join("|")})`,
  "g",
);
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(.*?)(?:(-----END [A-Z ]+-----)|(?=-----BEGIN )|$)/gs;
const URL_LOGIN = /:\/\/([^\s:/?#@"'`]{0,200}):([^\s/?#"'`]{1,2000})@/g;
/** All that secretlint finds is a long token, or part of a URL or of an .npmrc. Other text need not load it. */
const MAY_HOLD_SECRET = /[\w+/=-]{16}|:\/\/|_auth|xox|xapp/i;
const PLACEHOLDER = /^(?:\$[A-Z_]+|\$[a-z_]+|%[sv]|pass(?:word)?|secret|token|x-oauth-basic|x+|[*.]+)$|[{<[(]/;

/** The secrets that occur in `texts`: whatever looks like one, and those of the operator's `known` keys. */
export async function findSecrets(texts: readonly string[], known: readonly string[]): Promise<string[]> {
  const knownValues = known.flatMap(partsOfKnown);
  const secrets = new Set<string>();
  for (const text of texts) {
    const found = [
      ...knownValues.filter((value) => text.includes(value)),
      ...(text.match(TOKEN) ?? []),
      ...privateKeys(text),
      ...urlPasswords(text),
      ...(MAY_HOLD_SECRET.test(text) ? await secretlintMatches(text) : []),
    ];
    for (const secret of found) secrets.add(secret);
  }
  return [...secrets];
}

/** Replaces each secret with `[redacted]`. Secrets that overlap go as one, so no part of either is left. */
export function redact(text: string, secrets: readonly string[]): string {
  const ranges: { start: number; end: number }[] = [];
  for (const secret of secrets.filter(Boolean)) {
    for (let start = text.indexOf(secret); start !== -1; start = text.indexOf(secret, start + 1)) {
      ranges.push({ start, end: start + secret.length });
    }
  }
  let result = "";
  let position = 0;
  for (const { start, end } of ranges.sort((a, b) => a.start - b.start)) {
    if (start >= position) result += `${text.slice(position, start)}[redacted]`;
    position = Math.max(position, end);
  }
  return result + text.slice(position);
}

/** A key of several lines may be quoted in part, or indented. Its `-----BEGIN` line is no secret. */
function partsOfKnown(value: string): string[] {
  const lines = value.split(/\n|\\n/).map((line) => line.trim());
  const longLines = lines.filter((line) => line.length >= 20 && !line.startsWith("-----"));
  return [value.trim(), ...longLines].filter((part) => part.length >= SHORTEST_KNOWN);
}

/** Also finds a key that is cut short, in a string literal or behind diff markers, but not a lone header. */
function privateKeys(text: string): string[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(([block, body = "", footer]) => {
    const runs: string[] = body.replaceAll("\\n", "\n").match(/[A-Za-z0-9/][A-Za-z0-9+/=]{39,}/g) ?? [];
    // Hashes have one case.
    const lines = runs.filter((run) => /[a-z]/.test(run) && /[A-Z]/.test(run));
    return footer && lines.length > 0 ? [block, ...lines] : lines;
  });
}

function urlPasswords(text: string): string[] {
  return [...text.matchAll(URL_LOGIN)].flatMap(([, user, password = ""]) => {
    if (PLACEHOLDER.test(password)) return [];
    // Redacting a password such as `postgres` by itself would take that word out of the whole review.
    const couldBeWord = password.length < 6 || /^[A-Za-z][a-z]{0,14}$/.test(password);
    return [couldBeWord ? `${user}:${password}` : password];
  });
}

/**
 * Runs the rules without @secretlint/core, whose profiler keeps every performance mark for the life
 * of the process and cannot be switched off.
 */
async function secretlintMatches(content: string): Promise<string[]> {
  const { rules } = await import("@secretlint/secretlint-rule-preset-recommend");
  const matches: string[] = [];
  // The one rule that is no scanner obeys `secretlint-disable` comments.
  for (const rule of rules.filter(({ meta }) => meta.type === "scanner")) {
    const { file } = rule.create(
      {
        sharedOptions: {},
        createTranslator: () => (messageId, data) => ({ message: "", messageId: String(messageId), data }),
        ignore: () => {},
        // The AWS rule reports a range that starts at the variable's name, and the right value as `KEY`.
        report: ({ message, range }) => matches.push(message.data?.KEY ?? content.slice(...range)),
      },
      {},
    );
    // Scanners read only these fields. Without an extension, none of them opens the path.
    const source = { content, filePath: "text", ext: "" };
    await file?.(source as Parameters<NonNullable<typeof file>>[0]);
  }
  return matches;
}
