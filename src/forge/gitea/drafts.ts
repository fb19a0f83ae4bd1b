/** Gitea's default marks of a draft, which is a pull request whose title starts with one. */
const WIP = /^(WIP:|\[WIP\])/i;

/** Older servers send no `draft`. */
export function isDraft({ draft, title }: { draft?: boolean; title: string }): boolean {
  return draft ?? WIP.test(title);
}

/** Whether the title had a draft's mark before an edit. A server can have marks of its own, which only show by going. */
export function wasDraft(before: string, after: string): boolean {
  return WIP.test(before) || before.replace(/^(\w+:|\[\w+\])\s*/, "") === after.trim();
}
