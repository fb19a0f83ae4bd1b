import { isCredentialFile } from "../repo/file-kinds.js";
import type { Source } from "../repo/source.js";
import type { HiddenBy } from "../review/scope/scope.js";
import { messageOf, PolicyError } from "../util/errors.js";
import { matchGlobs, type PathFilter } from "./globs.js";
import { type Policy, type PolicyFile, parseNeverSend } from "./policy.js";
import { workTreePolicy } from "./policy-file.js";
import { TrustedFiles } from "./trusted.js";

interface NeverSend {
  hiddenBy(path: string): HiddenBy | undefined;
  /** Every list that counted. */
  lists: string[][];
}

/**
 * Adds up the built-in list and every `never_send` that bears on a change. Each is matched by itself, so that no list's
 * `!` takes back what another hides. It throws if one cannot be read.
 */
export async function readNeverSend(source: Source, policy: Policy): Promise<NeverSend> {
  const { store, trusted, base, head, branches = [], workTree, ownerPolicy } = source;
  const fileAt = async (commit: string): Promise<PolicyFile | undefined> =>
    (await TrustedFiles.open(store, commit)).policyFile();
  const inherited = await fileAt(base).catch(messageOf);
  const isInherited = (file: PolicyFile | string | undefined): boolean =>
    typeof file === "object" && typeof inherited === "object" ? file.text === inherited.text : file === inherited;
  const ownList = async (where: string, file: Promise<PolicyFile | undefined>): Promise<string[]> =>
    isInherited(await file.catch(messageOf)) ? [] : listIn(where, file);

  const owners = await ownersList(ownerPolicy);
  const [maintainers, own] = await Promise.all([
    Promise.all([
      ...branches.map(({ name, commit }) => listIn(`on ${name}`, fileAt(commit))),
      // The base branch has been read, so a mistake at the merge base is one that has been mended since.
      base === trusted ? [] : listIn("at the merge base", fileAt(base)).catch(unlessPolicyError),
    ]),
    Promise.all([
      ownList("in this change", fileAt(head)),
      workTree ? ownList("in the working tree", workTreePolicy(workTree)) : [],
    ]),
  ]);

  const lists = [policy.never_send, owners, ...maintainers];
  const [hiddenByPolicy, hiddenByChange] = [matchAny(lists), matchAny(own)];
  // Only the policy in force and the owner's can take a credential file back, with `!`.
  const notTakenBack = [policy.never_send, owners].map((globs) => matchAny([["**", ...globs]]));
  return {
    hiddenBy(path) {
      if (hiddenByPolicy(path)) return "policy";
      if (isCredentialFile(path) && notTakenBack.every((matches) => matches(path))) return "built-in";
      return hiddenByChange(path) ? "change" : undefined;
    },
    lists: [...new Map([...lists, ...own].filter(({ length }) => length).map((list) => [list.join(), list])).values()],
  };
}

/** A file system that ignores case would otherwise let `.ENV` past `.env`. */
export function matchAny(lists: readonly (readonly string[])[]): PathFilter {
  const filters = lists.filter(({ length }) => length).map((globs) => matchGlobs(globs, { ignoreCase: true }));
  return (path) => filters.some((matches) => matches(path));
}

async function listIn(where: string, file: Promise<PolicyFile | undefined>): Promise<string[]> {
  try {
    return parseNeverSend(await file);
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    throw new PolicyError(`The \`never_send\` ${where} cannot be read, so nothing was sent.\n${error.message}`);
  }
}

function ownersList(file: PolicyFile | undefined): Promise<string[]> {
  return listIn("of the owner", Promise.resolve(file)).catch((error: unknown) => {
    // The message can quote the file.
    throw file?.confidential ? new PolicyError(`${file.name} is invalid, so nothing was sent.`) : error;
  });
}

function unlessPolicyError(error: unknown): string[] {
  if (error instanceof PolicyError) return [];
  throw error;
}
