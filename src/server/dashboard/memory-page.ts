import { sql } from "kysely";
import { type Content, type Html, html } from "../../render/html/html.js";
import { section } from "../../render/html/parts.js";
import type { Testimony } from "../../review/plan.js";
import { matchesRepo, parseSearch } from "../../scoreboard/filter.js";
import { Testimonies } from "../../store/testimonies.js";
import { compareText } from "../../util/collections.js";
import { searchPage } from "./layout.js";
import { linksTo } from "./links.js";
import { link, paged, prose, soft, time } from "./parts.js";
import type { View } from "./view.js";

const REPOS_PER_PAGE = 10;

interface Repository {
  tenant: string;
  repo?: string;
}

export async function memoryPage(view: View): Promise<Html> {
  const matching = (await repositories(view)).filter(({ tenant, repo }) => matchesRepo(view.filter, repo ?? tenant));
  const [shown, pages] = paged(view, matching, REPOS_PER_PAGE);
  const sections = await Promise.all(
    shown.map(async (place) => {
      const entries = await new Testimonies(view.db).list(place.tenant);
      return section(
        place.repo ?? place.tenant,
        entries.map((each) => entry(view, place, each)),
      );
    }),
  );
  const none = section("Nothing is remembered", [
    prose("Someone with write access adds to it with `/crosscheck remember`, or by giving a reason for a dismissal."),
  ]);
  const how = soft(
    html`To remove an entry, comment <code>/crosscheck forget N</code> on a pull request of its repository.`,
  );
  const content = sections.length > 0 ? [sections, pages, how] : none;
  return searchPage(
    view,
    "Memory",
    content,
    "What maintainers have explained, which judges are shown on later pull requests",
  );
}

/** Memory outlasts a repository's runs and state, so its name is taken from the newest entry's link. */
async function repositories({ db }: View): Promise<Repository[]> {
  const { rows } = await sql<{ tenant: string; said: string | null }>`
    select tenant, (
      select said from testimony where tenant = kept.tenant and said like '%"url":%' order by number desc limit 1
    ) as said from (select distinct tenant from testimony where said != '') kept`.execute(db);
  return rows
    .map(({ tenant, said }) => ({ tenant, repo: said ? parseSearch(JSON.parse(said).url).repo : undefined }))
    .sort((a, b) => compareText(a.repo ?? a.tenant, b.repo ?? b.tenant));
}

function entry({ sites }: View, { tenant, repo }: Repository, said: Testimony): Content {
  const { number, text, by, at, pull, url = "", finding } = said;
  const links = repo ? linksTo(sites, { tenant, repo, number: pull }) : undefined;
  const where = link(links && links.pull + (/#[\w-]+$/.exec(url)?.[0] ?? ""), `#${pull}`);
  return html`<article><h3>${number}. ${by} <small>on ${where}, ${time(at)}</small></h3>${prose(text)}
${finding && soft(html`Against “${finding.title}” in <code>${finding.path}</code>`)}</article>`;
}
