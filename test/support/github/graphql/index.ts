import { z } from "zod";
import { type Reply, Violation } from "../http.js";
import { actor } from "../routes/route.js";
import { createCommitOnBranch } from "./commits.js";
import { checkSelection, parseDocument, select } from "./document.js";
import { type Context, GraphqlError } from "./operation.js";
import { resolveReviewThread, reviewThreads } from "./threads.js";

const OPERATIONS = [reviewThreads, resolveReviewThread, createCommitOnBranch];

const request = z.strictObject({
  query: z.string(),
  variables: z.unknown().optional(),
  operationName: z.string().nullish(),
});

/** Checks a request against the operations that the stand-in knows, and returns what answers it. */
export function prepareGraphql(body: unknown) {
  const parsed = request.safeParse(body);
  if (!parsed.success) throw new Violation(`bad body: ${z.prettifyError(parsed.error)}`);
  const asked = parseDocument(parsed.data.query);
  const [root] = asked.fields;
  const operation = OPERATIONS.find(
    ({ offered }) => offered.name === asked.name && offered.fields[0]?.name === root?.name,
  );
  if (!root || !operation) throw new Violation(`${asked.name} ${root?.name} is not implemented`);
  checkSelection(asked, operation.offered);
  const run = operation.bind(parsed.data.variables);

  return (context: Context): Reply => {
    // Unlike REST, GraphQL answers nobody who is anonymous.
    actor(context);
    try {
      return { status: 200, body: { data: { [root.name]: select(run(context), root.fields) } } };
    } catch (error) {
      if (!(error instanceof GraphqlError)) throw error;
      const errors = [{ type: error.type, path: [root.name], message: error.message }];
      return { status: 200, body: { data: { [root.name]: null }, errors } };
    }
  };
}
