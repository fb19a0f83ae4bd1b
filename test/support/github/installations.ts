import { APP, allows, INSTALLATION_ID, manifest, type Permissions } from "./app.js";
import { user } from "./records.js";

export type InstallationJson = ReturnType<Installations["json"]>;

/** One installation per owner. The first exists before any repository does. */
export class Installations {
  readonly permissions: Permissions = { ...manifest.default_permissions };
  readonly #owners: string[] = [];

  install(owner: string) {
    const known = this.#owners.findIndex((each) => each.toLowerCase() === owner.toLowerCase());
    return INSTALLATION_ID + (known >= 0 ? known : this.#owners.push(owner) - 1);
  }

  grant(permissions: Permissions) {
    for (const [name, level] of Object.entries(permissions)) {
      if (!allows(this.permissions, name, level)) this.permissions[name] = level;
    }
  }

  ids() {
    return Array.from({ length: Math.max(this.#owners.length, 1) }, (_, index) => INSTALLATION_ID + index);
  }

  json(id: number) {
    return {
      id,
      app_id: APP.id,
      app_slug: APP.slug,
      permissions: { ...this.permissions },
      events: manifest.default_events,
      account: { ...user(this.#owners[id - INSTALLATION_ID] ?? "acme"), type: "Organization" as const },
      repository_selection: "all",
    };
  }
}
