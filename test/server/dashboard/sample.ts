import { ForgeError } from "../../../src/forge/forge.js";
import { CapReached } from "../../../src/pull/notices.js";
import type { Finding, Status } from "../../../src/review/report.js";
import { addUsage, NO_SPEND } from "../../../src/review/usage.js";
import { ENDINGS, endingOfError } from "../../../src/scoreboard/outcomes.js";
import type { TimelineEntry } from "../../../src/scoreboard/timeline.js";
import { runId } from "../../../src/server/stored-jobs.js";
import { PolicyError } from "../../../src/util/errors.js";
import { hashOf } from "../../../src/util/hash.js";
import {
  addJob,
  addRuns,
  attempt,
  costing,
  finding,
  PROOF,
  report,
  review,
  row,
  type Stored,
  sweep,
} from "../../scoreboard/runs.js";

/** A made-up panel, with a made-up history that is the same every time. */

const LENSES = ["security", "correctness", "error-handling"];
const PANEL = [
  { model: "example/model-a", price: 0.06, ms: 70_000, sees: 0.5, errs: 0.04, fails: 0.005 },
  { model: "example/model-b", price: 0.012, ms: 35_000, sees: 0.35, errs: 0.08, fails: 0.02 },
  { model: "example/model-c", price: 0.025, ms: 20_000, sees: 0.12, errs: 0.17, fails: 0.07 },
];

export function sampleRun(number: number) {
  let draws = 0;
  const random = () => Number.parseInt(hashOf([number, draws++], 8), 16) / 2 ** 32;
  const pick = <T>(...items: T[]) => items[Math.floor(random() * items.length)] as T;
  const head = hashOf(number, 40);
  const findings: Finding[] = [];
  const raise = (raisers: string[], status: Status) => {
    const made = finding(`f${findings.length}`, raisers, { status, firstSeen: head, severity: pick("P1", "P2", "P2") });
    const reasoning = status === "refuted" ? "The only caller returns early." : "`checkout` passes the cart as it is.";
    if (status === "confirmed") made.state = pick("fixed", "fixed", "fixed", "open", "open", "open", "dismissed");
    if (status !== "rejected" && status !== "unaudited")
      made.audit = { model: "example/auditor", ruling: status, independent: true, reasoning, evidence: [{ ...made }] };
    if (status === "confirmed" && random() < 0.4) made.proof = PROOF;
    findings.push(made);
  };

  const reviews = LENSES.flatMap((lens) => {
    const runs = PANEL.map((seat) => ({ ...seat, failed: random() < seat.fails }));
    const answering = runs.filter(({ failed }) => !failed);
    const seen = answering.filter(({ sees }) => random() < sees).map(({ model }) => `${model} ${lens}`);
    if (random() < 0.3) seen.push("sweep");
    if (seen.length > 0 && random() < 0.4)
      raise(seen, pick("confirmed", "confirmed", "confirmed", "confirmed", "unresolved"));
    for (const { model } of answering.filter(({ errs }) => random() < errs))
      raise([`${model} ${lens}`], pick("refuted", "refuted", "immaterial", "rejected"));
    return runs.map(({ model, price, ms, failed }) =>
      review(model, lens, {
        durationMs: Math.round(ms * (0.5 + random())),
        usage: costing(price * (0.5 + random())),
        ...(failed && { status: "failed", errorKind: "rate_limit", unreviewed: ["src/cart.ts"] }),
      }),
    );
  });
  const swept = sweep("example/auditor", { durationMs: Math.round(50_000 * (0.5 + random())), usage: costing(0.08) });
  const answers = [...reviews, { ...swept, lens: undefined }].map(
    ({ model, lens, durationMs, errorKind }): TimelineEntry => {
      const count = findings.filter((each) =>
        lens ? each.models.includes(model) && each.lenses[0] === lens : each.sweep,
      ).length;
      return { at: 3000 + durationMs, what: lens ? "reviewed" : "swept", model, lens, durationMs, errorKind, count };
    },
  );
  const durationMs = Math.max(...answers.map(({ at }) => at)) + 20_000;
  const usage = addUsage(...[...reviews, swept].map((run) => run.usage), costing(0.03 * findings.length));
  const place = {
    id: `sample${number}`,
    number,
    repo: pick("example/shop", "example/api"),
    // Busy days and quiet ones.
    ended_at: Date.now() - Math.round(8_000_000 * (number + 5 * Math.sin(number / 7))),
  };
  return row(report({ head, reviews, sweep: swept, findings, usage, durationMs }), place, [
    { at: 3000, what: "started" },
    ...answers.sort((a, b) => a.at - b.at),
    { at: durationMs, what: "ruled", count: findings.length },
  ]);
}

export const sampleRuns = (count: number) => Array.from({ length: count }, (_, index) => sampleRun(index + 1));

/** Those runs, and something of every other kind that the dashboard shows. */
export async function fillWithSamples(store: Stored, count: number) {
  await addRuns(store, sampleRuns(count));
  const now = Date.now();
  const refused = "Resource not accessible by integration (POST /repos/{owner}/{repo}/issues/{issue_number}/comments)";
  const others = [
    { ...endingOfError(new ForgeError(403, refused), true), detail: refused },
    { ...endingOfError(new PolicyError(), false), detail: ".github/crosscheck.yml, line 1: gate must be one of …" },
    endingOfError(new CapReached("day"), false),
    ENDINGS.superseded,
    { ...ENDINGS.answered, task: "/crosscheck ask" },
  ];
  await addJob(store, 301, { type: "retry", head: hashOf(301, 40) }, 600_000, "example/shop");
  const [job] = await store.jobs.list();
  for (const [index, more] of others.entries()) {
    const place = { tenant: "github/1", repo: "example/shop", number: 301 + index };
    const made = attempt(`other${index}`, {
      ...place,
      head: hashOf(place.number, 40),
      ended_at: now - index * 1e6,
      ...more,
    });
    await store.records.attempts.save(index === 0 && job ? { ...made, run: runId(job) } : made);
    if (made.outcome === "failed" || made.outcome === "capped") continue;
    const isPriced = made.outcome !== "answered";
    const amount = { tokens: 40_000, usd: 0.3 };
    const entry = { ...amount, at: made.ended_at, model: `example/model-${isPriced ? "a" : "d"}` };
    const payer = { ...place, attempt: made.id, installation: "github/1" };
    await store.records.addSpend(payer, { ...entry, unknown: isPriced ? NO_SPEND : amount });
  }
  const said = { by: "maintainer", at: now, pull: 7, url: "https://github.example/example/shop/pull/7#issuecomment-1" };
  await store.testimonies.add(
    { tenant: "github/1", installation: "github/1", source: "1" },
    {
      ...said,
      text: "`checkout` returns early for an empty cart.",
      finding: { path: "src/cart.ts", title: "Empty cart throws" },
    },
  );
}
