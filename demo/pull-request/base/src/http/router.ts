import { createHash } from "node:crypto";
import type { Db } from "../db.ts";
import { GatewayError } from "../payments/gateway.ts";

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface Session {
  merchantId: string;
}

export interface Incoming {
  method: string;
  path: string;
  query: URLSearchParams;
  sessionToken?: string;
  body?: unknown;
}

export interface Reply {
  status: number;
  body: unknown;
}

type Handler = (req: Incoming & { session: Session; params: Record<string, string> }) => Promise<Reply>;

/** Every route requires a signed-in merchant. */
export class Router {
  readonly #db: Db;
  readonly #routes: { method: string; pattern: RegExp; handler: Handler }[] = [];

  constructor(db: Db) {
    this.#db = db;
  }

  add(method: "GET" | "POST", path: string, handler: Handler): void {
    const pattern = new RegExp(`^${path.replace(/:(\w+)/g, "(?<$1>[\\w-]+)")}$`);
    this.#routes.push({ method, pattern, handler });
  }

  async handle(req: Incoming): Promise<Reply> {
    try {
      const session = await this.#authenticate(req.sessionToken);
      for (const { method, pattern, handler } of this.#routes) {
        const match = method === req.method && pattern.exec(req.path);
        if (match) return await handler({ ...req, session, params: { ...match.groups } });
      }
      throw new HttpError(404, "No such route");
    } catch (error) {
      if (error instanceof HttpError) return { status: error.status, body: { error: error.message } };
      console.error(`${req.method} ${req.path} failed`, error);
      if (error instanceof GatewayError) return { status: 502, body: { error: "Payment gateway error" } };
      return { status: 500, body: { error: "Internal error" } };
    }
  }

  async #authenticate(token: string | undefined): Promise<Session> {
    if (!token) throw new HttpError(401, "Sign in first");
    const [session] = await this.#db.query<Session>(
      `SELECT merchant_id AS "merchantId" FROM sessions WHERE token_hash = $1 AND expires_at > now()`,
      [createHash("sha256").update(token).digest("hex")],
    );
    if (!session) throw new HttpError(401, "Sign in first");
    return session;
  }
}
