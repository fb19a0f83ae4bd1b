import { isOllama, type Provider, providerVariable } from "../../config/providers.js";
import type { ModelSettings } from "../../config/settings.js";
import { FAILURES, type FailureKind } from "../../review/failures.js";
import { unique } from "../../util/collections.js";

type Member = Pick<ModelSettings, "id" | "family">;

export interface Warning {
  text: string;
  fix: string;
}

/** The fix for a failed call, for the operator. A review's own advice is public, and so names no address. */
export function fixFor(kind: FailureKind, provider: Provider): string {
  const { origin, pathname } = new URL(provider.url);
  const url = `${origin}${pathname} (${providerVariable(provider.name, "URL")}, or \`url\` in the settings file)`;
  const keys = [provider.preset?.keyVariable ?? [], providerVariable(provider.name, "KEY")].flat().join(" or ");
  const fixes: Partial<Record<FailureKind, string>> = {
    auth: `${provider.key ? "Check the key in" : "Set"} ${keys}, or \`key\` in the settings file.`,
    billing: "Add credit at the provider, or raise the account's spending limit.",
    connection: `${isOllama(provider) ? "Start Ollama with `ollama serve`" : "Check that the server is up"}, and check the address ${url}.`,
    forbidden: `Give the key in ${keys} access at the provider, or use another.`,
    not_found: `Check the address ${url}. Most end in /v1.`,
    bad_request: "Mend what the provider names, under `providers` or `model_settings` in the settings file.",
    internal: "This is a fault in Crosscheck. Please report it.",
  };
  return fixes[kind] ?? FAILURES[kind].advice;
}

/** Where a choice of models gives up the independence that a panel and an audit are for. */
export function familyWarnings(panel: readonly Member[], auditors: readonly Member[]): Warning[] {
  const families = unique(panel.map(({ family }) => family));
  const warnings: Warning[] = [];
  if (families.length === 1) {
    warnings.push({
      text: `The panel is from one family (${families[0]}), so nothing makes up for that family's blind spots.`,
      fix: "Add a model from another family.",
    });
  }
  if (auditors.length > 0 && auditors.every(({ family }) => families.includes(family))) {
    warnings.push({
      text: `The auditor ${auditors[0]?.id} shares its family with the panel, so it cannot judge that family's findings independently.`,
      fix: "Choose an auditor from a family that is not on the panel.",
    });
  }
  return warnings;
}
