import { type Content, type Html, html } from "../../render/html/html.js";
import { section, type Tone, tag, tiles } from "../../render/html/parts.js";
import { assertionOf, proofWords } from "../../render/proof-wording.js";
import { tokenCount } from "../../render/units.js";
import { auditHeadline, auditLabel, dedent, headline, placeOf, unsupportedNote } from "../../render/wording.js";
import { FAILURES } from "../../review/failures.js";
import { asDiff } from "../../review/proof/edits.js";
import type { Audit, Citation, Finding, Proof, Report, Status, Verdict } from "../../review/report.js";
import { isProven, isStanding } from "../../review/verdict/verdict.js";
import { attemptsAt, findReview, findRun, type StoredReview, withLatestState } from "../../scoreboard/history.js";
import { spendingBy } from "../../scoreboard/spending.js";
import type { TimelineEntry } from "../../scoreboard/timeline.js";
import type { AttemptRow } from "../../store/schema.js";
import { raiserOf } from "../../store/scores.js";
import { capitalise, grouped, listed, plural } from "../../util/words.js";
import { type Bar, barChart } from "./charts.js";
import { page } from "./layout.js";
import { type Links, linksTo } from "./links.js";
import { cost, elapsed, link, prose, soft, time } from "./parts.js";
import { outcomeTag, runList, taskLabel, timeOf } from "./run-list.js";
import { shares } from "./spending-page.js";
import { href, type View } from "./view.js";

const VERDICT_TONES: Readonly<Record<Verdict, Tone>> = {
  blocking: "bad",
  minor: "warn",
  incomplete: "odd",
  clean: "good",
};
const STATUS_TONES: Readonly<Record<Status, Tone>> = {
  confirmed: "good",
  unresolved: "plain",
  unaudited: "plain",
  immaterial: "warn",
  refuted: "bad",
  rejected: "odd",
};

type Cite = (citation: Citation) => Html;

export async function runPage(view: View): Promise<Html | undefined> {
  const run = await findRun(view.db, /^\/runs\/(.*)/.exec(view.path)?.[1] ?? "");
  if (!run) return undefined;
  const [attempts, byModel, review] = await Promise.all([
    attemptsAt(view.db, [run.run]),
    spendingBy(view.db, "model", [run.id]),
    findReview(view.db, run),
  ]);
  const { spending } = attempts.find(({ id }) => id === run.id) ?? {};
  const { report } = review ?? {};
  const links = linksTo(view.sites, run);
  const title = `${run.repo} #${run.number}`;
  const notes: string[] = [
    ...JSON.parse(run.notes),
    ...(report?.notes ?? []),
    ...(report?.skipped.map(({ path, reason }) => `Not reviewed: ${path} (${reason})`) ?? []),
  ];
  const content = [
    html`<h1>${title}</h1><p>${outcomeTag(run)} ${report && tag(VERDICT_TONES[report.verdict], headline(report))}</p>`,
    soft(html`${taskLabel(run)} · started ${time(run.started_at)} · run <code>${run.run}</code>`),
    html`<p class="links">${[
      links && [link(links.pull, "Pull request"), link(links.files, "Changed files")],
      run.head && link(links?.commit(run.head), html`<span>Commit <code>${run.head.slice(0, 7)}</code></span>`),
      link(href({ q: `${run.repo}#${run.number}`, period: "" }, "/runs"), "All runs of this pull request"),
    ]}</p>`,
    explanation(run),
    tiles({
      ...(report && { "Standing findings": grouped(report.findings.filter(isStanding).length) }),
      Time: timeOf(run, view.now),
      Tokens: tokenCount(spending?.tokens ?? 0),
      Cost: cost(spending),
    }),
    attempts.length > 1 && section("Attempts at this job", runList(view, attempts, "Attempts")),
    spending && section("Spending by model", shares([...byModel], spending)),
    // A later command's proofs are in the review's report, but the timeline is not the command's.
    review && report && run.report === run.run && section("Timeline", timeline(run, review.timeline, report)),
    review && report && section("Findings and rulings", findings(report, review, links)),
    notes.length > 0 && section("Notes", notes.map(prose)),
  ];
  return page(title, content, { ...view, path: "/runs" });
}

function explanation({ outcome, cause, remedy, detail, waiting_for, given_up }: AttemptRow): Content {
  const facts = Object.entries({
    "Waiting for": waiting_for && outcome === "running" && prose(waiting_for),
    Cause: cause && prose(cause),
    Error: detail && html`<pre>${detail}</pre>`,
    Remedy: remedy && prose(remedy),
    Next: given_up > 0 && prose("The job has been given up. A push or a command starts a new one."),
  }).flatMap(([name, fact]) => (fact ? html`<dt>${name}</dt><dd>${fact}</dd>` : []));
  return facts.length > 0 && section("What happened", html`<dl class="facts">${facts}</dl>`);
}

function timeline(run: AttemptRow, entries: readonly TimelineEntry[], { reviews, sweep }: Report): Content {
  if (entries.length === 0) return soft("No timeline was recorded.");
  const lastOf = (...kinds: TimelineEntry["what"][]): number =>
    entries.findLast(({ what }) => kinds.includes(what))?.at ?? 0;
  const [started, answered, ruled] = [lastOf("started"), lastOf("started", "reviewed", "swept"), lastOf("ruled")];
  const answers = entries
    .filter(({ what }) => what === "reviewed" || what === "swept")
    .map(({ at, model, lens, durationMs = 0, errorKind, count = 0 }) => {
      const { answeredBy } = (lens ? reviews.find((each) => each.model === model && each.lens === lens) : sweep) ?? {};
      const name = `${answeredBy ? answerer(answeredBy, model) : model} · ${lens ?? "sweep"}`;
      const result = errorKind ? `failed (${FAILURES[errorKind].label})` : plural(count, "claim");
      // An answer that an earlier attempt had stored comes at once. When that attempt asked for it is not known.
      const wasStored = run.earlier_ms > 0 && durationMs > at - started + 1;
      const [from, to] = wasStored ? [0, durationMs] : [Math.max(started, at - durationMs), at];
      const figure = `${result}, ${elapsed(durationMs)}${wasStored ? ", in an earlier attempt" : ""}`;
      return step(name, from, to, errorKind ? "bad" : "info", figure);
    });
  const steps = [
    step(run.earlier_ms > 0 ? "Earlier attempts, fetch and plan" : "Fetch and plan", 0, started, "plain"),
    ...answers,
    ...(ruled > answered ? [step("Rulings, after the last answer", answered, ruled, "good")] : []),
  ];
  return barChart(steps, Math.max(run.earlier_ms + run.ended_at - run.started_at, answered, ruled));
}

function step(name: string, from: number, to: number, tone: Tone, figure = elapsed(to - from)): Bar {
  return { name, figure, description: `From ${elapsed(from)} to ${elapsed(to)}`, spans: [{ from, to, tone }] };
}

function answerer(fallback: string, model = ""): string {
  return fallback === model ? model : `${fallback}, in place of ${model}`;
}

function findings(report: Report, { latest }: StoredReview, links: Links | undefined): Content {
  const cite: Cite = (cited) => {
    // A dependency's source is not in the repository, and a rejected quote is nowhere.
    const isThere = !cited.package && (cited as Partial<Finding>).status !== "rejected";
    const url = isThere ? links?.code(cited.commit ?? report[cited.side], cited) : undefined;
    return html`<p>${link(url, html`<code>${placeOf(cited)}</code>`)}</p><pre>${dedent(cited)[0]}</pre>`;
  };
  return [
    soft(auditHeadline(report)),
    report.findings.map((each) => finding(each, withLatestState(each, latest), report, cite)),
  ];
}

function finding(then: Finding, now: Finding, report: Report, cite: Cite): Html {
  const { number, severity, title, body, raisedBy, sweep, audit, suggestion } = then;
  const { state, decision, proof } = now;
  const raisers = [
    ...raisedBy.map(({ model, lens }) => `${answerer(raiserOf(then, model, lens, report), model)} (${lens})`),
    ...(sweep ? ["the sweep"] : []),
  ];
  const earlier = then.firstSeen !== report.head && `, first at ${then.firstSeen.slice(0, 7)}`;
  const stateLabel = state === then.state ? state !== "open" && capitalise(state) : `Now ${state}`;
  return html`<article><h3>${number !== undefined && `${number}. `}${title}</h3>
<p>${tag("plain", severity)} ${tag(STATUS_TONES[then.status], auditLabel(then))} ${isProven(now) && tag("good", "Proven")} ${stateLabel && tag("info", stateLabel)}</p>
${soft(["Raised by ", listed(raisers) || "the intent check", earlier])}
${cite(then)}${prose(body)}
${suggestion !== undefined && html`${soft("Suggested")}<pre>${dedent(then, suggestion)[1]}</pre>`}
${audit && ruling(audit, cite)}${proof && showProof(proof)}
${decision && html`<p>${capitalise(state)} by ${decision.by}${decision.reason && `: ${decision.reason}`}</p>`}</article>`;
}

function ruling(audit: Audit, cite: Cite): Html {
  const caveat = unsupportedNote(audit);
  return html`<div class="ruling">${soft(`${audit.model} ruled: ${audit.ruling}`)}
${prose(audit.reasoning)}${caveat && html`<p>${caveat}</p>`}${audit.evidence.map(cite)}</div>`;
}

function showProof(proof: Proof): Html {
  const { status, model, test, edits = [] } = proof;
  const fix = edits.map((edit) => html`${soft(html`The fix, in <code>${edit.path}</code>`)}<pre>${asDiff(edit)}</pre>`);
  return html`<div class="ruling">${soft(model ? `Test by ${model}` : "Test")}<p>${proofWords(proof, String)}</p>
${status === "proven" && html`<pre>${assertionOf(proof)}</pre>`}
${test && html`<details><summary><code>${test.path}</code></summary><pre>${test.content}</pre>${fix}</details>`}</div>`;
}
