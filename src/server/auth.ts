import { createHash, timingSafeEqual } from "node:crypto";

/** Whether an `Authorization` header has the token: as a Bearer token, or as the password of any user. */
export function hasToken(authorization: string | undefined, token: string): boolean {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(.+)$/i.exec(authorization ?? "") ?? [];
  // Node reads the bytes of a header as Latin-1.
  const basic = scheme.toLowerCase() === "basic";
  const bytes = Buffer.from(value, basic ? "base64" : "latin1");
  const given = basic ? bytes.subarray(bytes.indexOf(":") + 1) : bytes;
  return isSecret(given, token);
}

/** Compares in constant time. */
export function isSecret(given: Buffer | string, secret: Buffer | string): boolean {
  return timingSafeEqual(digest(given), digest(secret));
}

/** Digests are of one length, so the time of a comparison does not give away the secret's. */
function digest(secret: Buffer | string): Buffer {
  return createHash("sha256").update(secret).digest();
}
