export interface Reply {
  status: number;
  headers?: Record<string, string>;
  /** A Buffer is sent as it is, anything else as JSON. */
  body?: unknown;
}

/** An error answer in GitHub's shape. */
export class Refusal extends Error {
  readonly reply: Reply;

  constructor(status: number, message: string, extra: { errors?: unknown[]; headers?: Reply["headers"] } = {}) {
    super(message);
    this.reply = { status, headers: extra.headers, body: { message, errors: extra.errors, status: String(status) } };
  }
}

/** A request that the stand-in does not know how to answer, or that no correct client would send. */
export class Violation extends Error {}

export function found<T>(value: T | undefined, message = "Not Found"): T {
  if (value === undefined) throw new Refusal(404, message);
  return value;
}

export function unprocessable(reason: string) {
  return new Refusal(422, "Unprocessable Entity", { errors: [reason] });
}

export function checkBodyLength(resource: string, body: string) {
  if ([...body].length <= 65_536) return;
  const message = "Body is too long (maximum is 65536 characters)";
  throw new Refusal(422, "Validation Failed", { errors: [{ resource, code: "custom", field: "body", message }] });
}

export function pageSize(url: URL) {
  return Math.min(positive(url.searchParams.get("per_page")) ?? 30, 100);
}

export function paged<T>(url: URL, items: T[]) {
  const size = pageSize(url);
  const page = positive(url.searchParams.get("page")) ?? 1;
  const last = Math.ceil(items.length / size);
  const links = Object.entries({
    ...(page > 1 && { prev: page - 1, first: 1 }),
    ...(page < last && { next: page + 1, last }),
  }).map(([rel, number]) => {
    const target = new URL(url);
    target.searchParams.set("page", String(number));
    return `<${target}>; rel="${rel}"`;
  });
  const headers: Reply["headers"] = links.length > 0 ? { link: links.join(", ") } : {};
  return { status: 200, headers, body: items.slice((page - 1) * size, page * size) };
}

function positive(text: string | null) {
  return Number(text) > 0 ? Number(text) : undefined;
}
