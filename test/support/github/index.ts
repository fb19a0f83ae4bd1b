export type { InstallationToken } from "./app.js";
export type { Delivery } from "./deliveries.js";
export type { PullAction } from "./events.js";
export type { Fault } from "./faults.js";
export type { FakePull, PullOptions, ReviewCommentOptions } from "./pull.js";
export type { CheckRun, CommitStatus, Issue, IssueComment, Reaction, Review, ReviewComment, User } from "./records.js";
export type { FakeRepo, RepoOptions, Role } from "./repo.js";
export { FakeGitHub, type LoggedRequest } from "./server.js";
export type { WebhookEvent } from "./webhooks.js";
