import { POLICY_PATH } from "../config/policy.js";
import { PRESETS } from "../config/presets.js";
import { configuredProviderNames, providerVariable, providerWarning } from "../config/providers.js";
import { defaultSettingsPath, type SettingsFile, settingVariable } from "../config/settings-file.js";
import { PUBLIC_REGISTRIES } from "../packages/pins.js";
import type { Env } from "../repo/git.js";
import { unique } from "../util/collections.js";
import { UsageError } from "../util/errors.js";
import { listed, plural } from "../util/words.js";
import { EXIT, type Io } from "./io.js";
import { familyWarnings } from "./setup/advice.js";
import { Dialogue } from "./setup/dialogue.js";
import { askEndpoint, type ListedModel, namedModel } from "./setup/endpoints.js";
import { Menu } from "./setup/menu.js";
import { proposeAuditor, proposePanel, ranked } from "./setup/proposal.js";
import { proposeProve } from "./setup/recipes.js";
import { Redactor } from "./setup/redactor.js";
import { type Chosen, readSaved, saveSettings } from "./setup/save.js";

interface InitFlags {
  config?: string;
  models?: string;
  auditor?: string;
  force?: boolean;
}

interface Setup {
  env: Env;
  saved: SettingsFile;
  dialogue: Dialogue;
}

interface Choice {
  panel: readonly ListedModel[];
  /** Undefined keeps the ones that the file names. */
  auditors?: readonly ListedModel[];
  available: readonly ListedModel[];
}

export async function run(flags: InitFlags, io: Io): Promise<number> {
  const file = flags.config ?? defaultSettingsPath(io.env);
  const saved = readSaved(file);
  const dialogue = new Dialogue(io, new Redactor(io.env, saved));
  const setup = { env: io.env, saved, dialogue };
  try {
    const [panel, auditors] = [flags.models, flags.auditor].map((list) => readFlag(list, setup));
    if (panel?.length === 0)
      throw new UsageError("--models names no model. Write provider/model, with commas between.");

    const replaced = [...(saved.models ?? []), ...(panel && !auditors ? [] : (saved.auditor ?? []))];
    if (replaced.length > 0 && !flags.force) {
      const notice = `${file} already names ${listed(unique(replaced))}.`;
      if (panel) throw new UsageError(`${notice} Pass --force to replace them.`);
      await dialogue.say(notice);
      if (!(await dialogue.confirm("Choose again?"))) {
        await dialogue.say("Nothing was changed.");
        return EXIT.ok;
      }
    }

    const choice = panel ? await takeGiven(panel, auditors, setup) : await interview(auditors, setup);
    const roles: Chosen = { models: idsOf(choice.panel), ...(choice.auditors && { auditor: idsOf(choice.auditors) }) };
    const registries = panel ? {} : await offerRegistries(setup);
    dialogue.signal.throwIfAborted();
    saveSettings(file, { ...roles, ...registries });
    await dialogue.say(
      `\nWrote ${file}`,
      `  Panel:   ${roles.models?.join(", ")}`,
      `  Auditor: ${(roles.auditor ?? saved.auditor)?.join(", ") || "none, so there is no sweep and the panel judges"}\n`,
      ...warnings(choice, io.env).map((warning) => `Warning: ${warning}`),
      ...reminders(choice, io.env),
      ...(await howToProve()),
      `Next, run \`crosscheck doctor${flags.config ? ` --config ${file}` : ""}\` to try each model.`,
    );
    return EXIT.ok;
  } catch (error) {
    if (!dialogue.signal.aborted) throw error;
    await dialogue.say("Nothing was changed.");
    return EXIT.interrupted;
  } finally {
    dialogue.close();
  }
}

function idsOf(models: readonly ListedModel[]): string[] {
  return unique(models.map(({ id }) => id));
}

function providersOf(models: readonly ListedModel[]): string[] {
  return unique(models.map(({ provider }) => provider.name));
}

function readFlag(list: string | undefined, { env, saved }: Setup): ListedModel[] | undefined {
  if (list === undefined) return undefined;
  const ids = /^none$/i.test(list) ? [] : (list.match(/[^\s,]+/g) ?? []);
  return ids.map((id) => namedModel(id, env, saved));
}

async function takeGiven(panel: ListedModel[], auditors: ListedModel[] | undefined, setup: Setup): Promise<Choice> {
  return { panel, auditors, available: await listEndpoints(providersOf([...panel, ...(auditors ?? [])]), setup) };
}

async function interview(givenAuditors: ListedModel[] | undefined, setup: Setup): Promise<Choice> {
  const { env, saved, dialogue } = setup;
  const names = unique([...configuredProviderNames(env, saved), ...providersOf(givenAuditors ?? [])]);
  if (names.length === 0) await dialogue.say(howToAddEndpoint());
  if (!names.includes("ollama") && (await dialogue.confirm(`Look for Ollama at ${PRESETS.ollama?.url}?`))) {
    names.push("ollama");
  }
  if (names.length === 0)
    throw new UsageError("No endpoint is set. Set one of the variables above, and run this again.");
  const available = ranked(await listEndpoints(names, setup));
  if (available.length === 0) {
    throw new UsageError("No endpoint lists a chat model. Mend that, or name the models yourself with --models.");
  }

  const strongest = givenAuditors ?? available.slice(0, 1);
  const proposed = proposePanel(available, strongest);
  const menu = new Menu(available, dialogue, (id) => namedModel(id, env, saved));
  await dialogue.say("");
  await menu.show([...proposed, ...available.slice(0, 1)]);
  await dialogue.say(
    "\nThe order and the proposals are a guess at strength: by list price, else by the size in the name.",
    "Answer with numbers or names, with commas between, or press Enter to take the proposal.",
    `\nThe panel reviews, and is best from different families. Proposed: ${idsOf(proposed).join(", ")}`,
  );
  const panel = await menu.choose("Panel", proposed);
  if (givenAuditors) return { panel, auditors: givenAuditors, available };

  // With few families, the strongest model is still the best judge of the proposed panel.
  const judge = panel === proposed && available.length > 1 ? strongest : proposeAuditor(available, panel);
  await dialogue.say(
    `\nThe auditor judges the findings: take your strongest model, or "none". Proposed: ${judge[0]?.id ?? "none"}`,
  );
  return { panel, auditors: await menu.choose("Auditor", judge), available };
}

/** An operator who has named a registry has chosen already. */
async function offerRegistries({ env, saved, dialogue }: Setup): Promise<Chosen> {
  const offered = Object.entries(PUBLIC_REGISTRIES).map(([name, url]) => [`${name}_registry`, url] as const);
  if (offered.some(([key]) => key in saved || env[settingVariable(key)]?.trim())) return {};
  await dialogue.say(
    "\nModels can read a dependency's source, at the version that your lock file pins. The name and version of each",
    `package that they ask for then go to ${listed(
      offered.map(([, url]) => new URL(url).host),
      "or",
    )}.`,
  );
  return (await dialogue.confirm("Use these registries?", "n")) ? Object.fromEntries(offered) : {};
}

/** Asks the endpoints for their models, and says how each answered. */
async function listEndpoints(names: readonly string[], { env, saved, dialogue }: Setup): Promise<ListedModel[]> {
  await dialogue.say(`Asking ${listed(names)} for models...`);
  const endpoints = await Promise.all(names.map((name) => askEndpoint(name, env, saved, dialogue.signal)));
  for (const { name, models, unusable, failure } of endpoints) {
    const leftOut = unusable > 0 ? ` (left out: ${plural(unusable, "unusable name")})` : "";
    await dialogue.say(`  ${name}: ${failure?.text ?? plural(models.length, "chat model") + leftOut}`);
    if (failure?.detail) await dialogue.say(`    ${await dialogue.redactor.quote(failure.detail)}`);
    if (failure?.fix) await dialogue.say(`    Fix: ${failure.fix}`);
  }
  return endpoints.flatMap(({ models }) => models);
}

async function howToProve(): Promise<string[]> {
  const lines = await proposeProve(process.cwd());
  if (!lines) return [];
  return [
    `\nTo have findings proven by tests, set CROSSCHECK_SANDBOX=bubblewrap and put this in ${POLICY_PATH}:\n`,
    lines,
  ];
}

function howToAddEndpoint(): string {
  const keys = Object.entries(PRESETS).flatMap(([name, { keyVariable }]) =>
    keyVariable ? `${`  export ${keyVariable}=...`.padEnd(34)}# ${name}` : [],
  );
  return [
    "No provider has a key or an address yet. Set one or more keys:\n",
    ...keys,
    "\nOr give any OpenAI-compatible endpoint a name:\n",
    "  export CROSSCHECK_PROVIDER_<NAME>_URL=http://localhost:8000/v1",
    "  export CROSSCHECK_PROVIDER_<NAME>_KEY=...   # if it needs one\n",
  ].join("\n");
}

function warnings({ panel, auditors = [], available }: Choice, env: Env): string[] {
  const chosen = [...panel, ...auditors];
  const unlisted = chosen.filter(
    ({ provider, name }) => !available.some((model) => model.provider.name === provider.name && model.name === name),
  );
  const overriding = ["CROSSCHECK_MODELS", "CROSSCHECK_AUDITOR"].filter((variable) => env[variable]?.trim());
  return unique([
    ...familyWarnings(panel, auditors).map(({ text, fix }) => `${text} ${fix}`),
    ...unlisted.map(({ id, provider }) => `${provider.name} did not list ${id} as a chat model. Check its spelling.`),
    ...chosen.flatMap(providerWarning),
    ...overriding.map((variable) => `${variable} is set, and overrides this file. Run \`unset ${variable}\`.`),
  ]);
}

function reminders({ panel, auditors = [] }: Choice, env: Env): string[] {
  const variables = [...panel, ...auditors].flatMap(({ provider: { name, preset } }) =>
    [providerVariable(name, "URL"), providerVariable(name, "KEY"), preset?.keyVariable ?? []].flat(),
  );
  const needed = unique(variables).filter((variable) => env[variable]);
  return needed.length > 0 ? [`Keys and addresses are not copied into the file. Keep ${listed(needed)} set.`] : [];
}
