import { type Comment, ForgeError } from "../forge.js";
import type { GiteaClient } from "./client.js";

/** The user as whom every workflow acts, on Gitea and Forgejo alike. */
const WORKFLOW_USER: User = { id: -2, login: "gitea-actions" };

export interface User {
  id: number;
  login: string;
}

export interface Authored {
  id: number;
  body: string;
  html_url: string;
  user: User | null;
}

/** What every request about one pull request needs. */
export interface Scope {
  api: GiteaClient;
  /** Paths in the API. */
  repo: string;
  pull: string;
  issue: string;
  /** The user under whose name our comments appear. */
  self(): Promise<User>;
}

export async function fetchOwnUser(api: GiteaClient): Promise<User> {
  try {
    return await api.get<User>("/user");
  } catch (error) {
    // A workflow's token may not ask. A user's token that lacks the scope must fail, or it would double its comments.
    const refused = error instanceof ForgeError && [401, 403, 404].includes(error.status ?? 0);
    if (refused && !/scope/i.test(error.message)) return WORKFLOW_USER;
    throw error;
  }
}

export async function toComment({ self }: Scope, { id, body, html_url, user }: Authored): Promise<Comment> {
  return { id, body, author: user?.login ?? "Ghost", url: html_url, own: user?.id === (await self()).id };
}
