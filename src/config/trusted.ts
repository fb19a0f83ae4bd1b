import path from "node:path";
import { type Attributes, readAttributes } from "../repo/attributes.js";
import { MODE, type ObjectStore } from "../repo/objects.js";
import type { Entry, Tree } from "../repo/trees.js";
import type { Lens } from "../review/plan.js";
import { groupBy, unique } from "../util/collections.js";
import { PolicyError } from "../util/errors.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import type { PathFilter } from "./globs.js";
import { builtInLens, builtInLensNames, CUSTOM_LENS_FOLDER, lensName, parseLens } from "./lenses.js";
import type { PolicyFile } from "./policy.js";
import { findPolicy, POLICY_LIKE } from "./policy-file.js";

/** All that is ever looked for here. */
const RELEVANT = new RegExp(`^\\.github/crosscheck|${POLICY_LIKE.source}|(?:^|/)\\.gitattributes$`, "i");

/** The files that steer a review, read from a commit that the pull request's author does not control. */
export class TrustedFiles {
  readonly #store: ObjectStore;
  readonly #tree: Tree;

  private constructor(store: ObjectStore, tree: Tree) {
    this.#store = store;
    this.#tree = tree;
  }

  static async open(store: ObjectStore, commit: string): Promise<TrustedFiles> {
    return new TrustedFiles(store, await store.tree(commit, RELEVANT));
  }

  policyFile(): Promise<PolicyFile | undefined> {
    return findPolicy(this.#tree.keys(), (name) => this.#readConfig(name));
  }

  /** A custom lens replaces the built-in one of the same name. */
  async lenses(names: readonly string[], policyName: string, hides: PathFilter): Promise<Lens[]> {
    const custom = this.customLensFiles();
    const known = this.lensNames();
    const lenses = unique(names.map(lensName)).map(async (name) => {
      const file = custom.get(name);
      if (file && hides(file)) {
        throw new PolicyError(`${policyName}: \`never_send\` covers ${file}, which \`lenses\` needs. Change one.`);
      }
      if (file) return parseLens(file, await this.#readConfig(file));
      if (known.includes(name)) return builtInLens(name);
      const fix = `Use ${known.join(", ")}, or add ${CUSTOM_LENS_FOLDER}/${name}.md.`;
      throw new PolicyError(`${policyName}: \`lenses\` names \`${name}\`, which is no lens. ${fix}`);
    });
    return Promise.all(lenses);
  }

  customLensFiles(): Map<string, string> {
    const files = [...this.#tree.keys()].filter((file) => {
      const lower = file.toLowerCase();
      return path.posix.dirname(lower) === CUSTOM_LENS_FOLDER && lower.endsWith(".md") && !lower.endsWith("/readme.md");
    });
    for (const [first, second] of groupBy(files, lensName).values()) {
      if (second) throw new PolicyError(`${first} and ${second} name the same lens. Keep one.`);
    }
    return new Map(files.map((file) => [lensName(file), file]));
  }

  attributes(paths: readonly string[]): Promise<Map<string, Attributes>> {
    return readAttributes(this.#store, this.#tree, paths);
  }

  /** Every file of attributes, so that the list does not depend on which files have changed. */
  attributeFiles(): [string, Entry][] {
    return [...this.#tree].filter(([name]) => name.endsWith(".gitattributes"));
  }

  /** Built-in and custom. */
  lensNames(): string[] {
    return unique([...builtInLensNames(), ...this.customLensFiles().keys()]);
  }

  async #readConfig(name: string): Promise<string> {
    const entry = this.#tree.get(name);
    if (!entry || entry.mode === MODE.symlink) {
      throw new PolicyError(`${name} is a symbolic link, and links are never followed. Commit the file itself.`);
    }
    const content = await this.#store.read(entry);
    if (content.bytes > LIMITS.configBytes) {
      throw new PolicyError(`${name} is over the limit of ${formatBytes(LIMITS.configBytes)}. Shorten it.`);
    }
    if (content.kind !== "text") throw new PolicyError(`${name} is not a text file. Save it as UTF-8.`);
    return content.lines.map((line) => `${line}\n`).join("");
  }
}
