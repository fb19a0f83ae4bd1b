import { allows } from "../app.js";
import { found, Refusal, unprocessable, Violation } from "../http.js";
import type { FakePull } from "../pull.js";
import { actor, type Call, pullFor, type Routes, repoFor } from "./route.js";

const MAX_LABEL_LENGTH = 50;

export const issueRoutes: Routes = {
  "GET /repos/{owner}/{repo}/issues/{issue_number}": (call) => {
    const isWanted = ({ number }: { number: number }) => number === Number(call.params.issue_number);
    const pull = repoFor(call, "metadata", "read").pulls.find(isWanted);
    // Either permission shows a pull request here.
    const readsPulls = "grant" in call.caller && allows(call.caller.grant.permissions, "pull_requests", "read");
    const { issues } = repoFor(call, pull && readsPulls ? "pull_requests" : "issues", "read");
    return { status: 200, body: pull?.issueJson() ?? { ...found(issues.find(isWanted)), locked: false, labels: [] } };
  },

  "POST /repos/{owner}/{repo}/issues/{issue_number}/labels": (call) => {
    const pull = pullToLabel(call);
    const { labels } = call.body as { labels?: (string | { name: string })[] };
    if (!labels) throw new Violation('the body has no "labels"');
    const names = labels.map((label) => (typeof label === "string" ? label : label.name));
    if (names.some((name) => name.trim() === "" || [...name].length > MAX_LABEL_LENGTH)) {
      throw unprocessable(`A label's name has 1 to ${MAX_LABEL_LENGTH} characters`);
    }
    for (const name of names) {
      if (!findLabel(pull, name)) pull.labels = [...pull.labels, name];
    }
    return { status: 200, body: pull.listJson().labels };
  },

  "DELETE /repos/{owner}/{repo}/issues/{issue_number}/labels/{name}": (call) => {
    const pull = pullToLabel(call);
    const removed = found(findLabel(pull, String(call.params.name)), "Label does not exist");
    pull.labels = pull.labels.filter((label) => label !== removed);
    return { status: 200, body: pull.listJson().labels };
  },
};

function pullToLabel(call: Call) {
  const pull = pullFor(call, "write");
  if (call.caller.kind !== "installation" && ["read", "none"].includes(pull.repo.roleOf(actor(call).login))) {
    throw new Refusal(403, "Must have triage access to change labels.");
  }
  return pull;
}

function findLabel(pull: FakePull, name: string) {
  return pull.labels.find((label) => label.toLowerCase() === name.toLowerCase());
}
