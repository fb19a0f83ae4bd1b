import { z } from "zod";
import { allows } from "../app.js";
import type { FakeRepo } from "../repo.js";
import { actor } from "../routes/route.js";
import { type Context, GraphqlError, operation, reach, requireWriter } from "./operation.js";

const input = z.strictObject({
  branch: z.strictObject({ repositoryNameWithOwner: z.string(), branchName: z.string() }),
  expectedHeadOid: z.string().regex(/^[0-9a-f]{40}$/),
  message: z.strictObject({ headline: z.string().min(1), body: z.string().nullish() }),
  fileChanges: z.strictObject({ additions: z.array(z.strictObject({ path: z.string(), contents: z.base64() })) }),
});

export const createCommitOnBranch = operation(
  `mutation($input: CreateCommitOnBranchInput!) {
    createCommitOnBranch(input: $input) { clientMutationId commit { oid url } }
  }`,
  z.strictObject({ input }),
  (context, { input: { branch, expectedHeadOid, message, fileChanges } }) => {
    const repo = reach(context, branch.repositoryNameWithOwner, "contents", "write");
    requireWriter(context, repo);
    const parent = repo.resolve(`refs/heads/${branch.branchName}`);
    if (!parent) throw new GraphqlError("NOT_FOUND", `Could not resolve to a Ref named '${branch.branchName}'.`);
    if (parent !== expectedHeadOid) {
      throw new GraphqlError(
        "STALE_DATA",
        `Expected branch to point to "${expectedHeadOid}" but it did not. Pull and try again.`,
      );
    }
    const paths = fileChanges.additions.map(({ path }) => path);
    checkPaths(repo, parent, paths);
    checkWorkflows(context, paths);
    const oid = repo.commitOnBranch(branch.branchName, {
      parent,
      author: actor(context).login,
      message: [message.headline, message.body].filter(Boolean).join("\n\n"),
      files: fileChanges.additions.map(({ path, contents }) => ({ path, bytes: Buffer.from(contents, "base64") })),
    });
    return { commit: { oid, url: `${repo.url}/commit/${oid}` } };
  },
);

function checkPaths(repo: FakeRepo, parent: string, paths: string[]) {
  if (new Set(paths).size < paths.length) throw new GraphqlError("UNPROCESSABLE", "Paths must be unique.");
  const existing = repo.objects.tree(parent).filter(({ type }) => type !== "dir");
  const files = [...existing.map(({ path }) => path), ...paths];
  for (const path of paths) {
    const isMalformed = path.split("/").some((part) => ["", ".", "..", ".git"].includes(part.toLowerCase()));
    const clashes = files.some((file) => file.startsWith(`${path}/`) || path.startsWith(`${file}/`));
    if (isMalformed || clashes) throw new GraphqlError("UNPROCESSABLE", `A file cannot be written at \`${path}\`.`);
  }
}

function checkWorkflows({ caller }: Context, paths: string[]) {
  const workflow = paths.find((path) => path.startsWith(".github/workflows/"));
  if (!workflow || (caller.kind === "installation" && allows(caller.grant.permissions, "workflows", "write"))) return;
  throw new GraphqlError(
    "FORBIDDEN",
    `refusing to allow a GitHub App to create or update workflow \`${workflow}\` without \`workflows\` permission`,
  );
}
