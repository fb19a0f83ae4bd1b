import { z } from "zod";
import { Refusal, Violation } from "../http.js";
import type { FakeRepo } from "../repo.js";
import { actor, type Call, repoFor } from "../routes/route.js";
import { type Field, parseDocument } from "./document.js";

export type Context = Pick<Call, "caller" | "repos">;

export interface Operation {
  /** The most that a client may ask for. */
  offered: Field;
  /** Checks the variables, and returns what computes the value of the root field. */
  bind(variables: unknown): (context: Context) => unknown;
}

/** An error that GitHub reports inside a 200. */
export class GraphqlError extends Error {
  readonly type: string;

  constructor(
    type: "FORBIDDEN" | "NOT_FOUND" | "STALE_DATA" | "UNPROCESSABLE" | "INVALID_CURSOR_ARGUMENTS",
    message: string,
  ) {
    super(message);
    this.type = type;
  }
}

export function operation<T>(
  document: string,
  schema: z.ZodType<T>,
  run: (context: Context, variables: T) => unknown,
): Operation {
  return {
    offered: parseDocument(document),
    bind(variables) {
      const parsed = schema.safeParse(variables);
      if (!parsed.success) throw new Violation(`bad variables: ${z.prettifyError(parsed.error)}`);
      return (context) => run(context, parsed.data);
    },
  };
}

/** Applies the REST rules of access, with GraphQL's way of refusing. */
export function reach(context: Context, fullName: string, permission: string, level: "read" | "write") {
  const [owner, repo] = fullName.split(/\/(.*)/);
  try {
    return repoFor({ ...context, params: { owner, repo } }, permission, level);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.reply.status === 403) throw new GraphqlError("FORBIDDEN", error.message);
    throw new GraphqlError("NOT_FOUND", `Could not resolve to a Repository with the name '${fullName}'.`);
  }
}

/** An installation's right to write was settled by `reach`; a person's depends on their role. */
export function requireWriter(context: Context, repo: FakeRepo) {
  const { login } = actor(context);
  if (context.caller.kind === "installation" || repo.canWrite(login)) return;
  throw new GraphqlError("FORBIDDEN", `${login} does not have the correct permissions.`);
}
