import { isoDate } from "../../util/words.js";
import { cosine, textOf, vectorise } from "../consensus/similarity.js";
import type { Context } from "../context.js";
import { showPath } from "../conversation/prompts.js";
import type { Testimony } from "../plan.js";
import type { RulingSubject } from "./question.js";

const MAX_SHOWN = 5;
/** Low, since a judge can pass over a remark that is beside the point, and cannot use one that it never sees. */
const MIN_LIKENESS = 0.1;

/** What maintainers have said of the finding's file, or in words like its own. The closest comes first. */
export function testimonyOn({ plan, snapshot }: Context, subject: RulingSubject): Testimony[] {
  const { path, quote = "" } = subject.citation ?? {};
  // What was said of a file can repeat its code.
  const visible = plan.testimony?.filter(({ finding }) => !finding || !snapshot.hides(finding.path)) ?? [];
  const claim = vectorise(`${textOf(subject)}\n${quote}`);
  return visible
    .map((each) => {
      const said = vectorise(`${each.finding?.title ?? ""}\n${each.text}`);
      const isSameFile = path !== undefined && (each.finding?.path === path || each.text.includes(path));
      return { each, likeness: cosine(claim, said) + (isSameFile ? MIN_LIKENESS : 0) };
    })
    .filter(({ likeness }) => likeness >= MIN_LIKENESS)
    .sort((a, b) => b.likeness - a.likeness)
    .slice(0, MAX_SHOWN)
    .map(({ each }) => each);
}

export function describeTestimony({ by, at, pull, finding, text }: Testimony): string {
  const about = finding ? `, of the finding "${finding.title}" in ${showPath(finding.path)}` : "";
  return `${by}, on ${isoDate(at)} in pull request ${pull}${about}:\n${text}`;
}
