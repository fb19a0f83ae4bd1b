export type { InstallationToken } from "./app.js";
export type { Fault } from "./faults.js";
export type { FakePull, PullOptions } from "./pull.js";
export type { CheckRun, IssueComment, Reaction, Review, ReviewComment, User } from "./records.js";
export type { FakeRepo, RepoOptions, Role } from "./repo.js";
export { FakeGitHub, type LoggedRequest } from "./server.js";
export type { PullAction, WebhookEvent } from "./webhooks.js";
