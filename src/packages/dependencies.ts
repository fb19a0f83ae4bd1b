import type { Side } from "../repo/diff.js";
import { isCredentialFile } from "../repo/file-kinds.js";
import { MaskedFiles } from "../repo/masked-files.js";
import { type OpenPackage, PackageError, type Packages, Snapshot } from "../repo/snapshot.js";
import { compareText, groupBy, remember, unique } from "../util/collections.js";
import { LIMITS } from "../util/limits.js";
import type { PinnedPackage } from "./fetch-package.js";
import { formatOf, readPins } from "./lock-files.js";
import { canonicalName, type Ecosystem, labelOf, type Registries } from "./pins.js";

const MAX_LOCK_FILES = 100;
const MAX_NAMED = 10;

type Locked = PinnedPackage & { lockFile: string };

interface Index {
  locked: Locked[];
  /** The lock files that could not be read, or were too many. */
  unread: string[];
}

/** The packages that a snapshot's lock files pin. Nothing is read or downloaded until one is asked for. */
export class Dependencies implements Packages {
  readonly ecosystems: readonly string[];
  readonly failures = new Map<string, string>();
  readonly #indexes = new Map<Side, Promise<Index>>();
  readonly #opened = new Map<string, Promise<Pick<OpenPackage, "files" | "oversize">>>();

  constructor(
    private readonly snapshot: Snapshot,
    private readonly masked: MaskedFiles,
    private readonly registries: Registries,
    private readonly cacheDir: string,
  ) {
    this.ecosystems = Object.keys(registries);
  }

  async isPinned(side: Side, spec: string): Promise<boolean> {
    return (await this.#index(side)).locked.some((each) => matchesSpec(each, spec));
  }

  async open(side: Side, spec: string): Promise<OpenPackage> {
    const { lockFile, ecosystem, registry, pin } = await this.#choose(side, spec.trim());
    const label = labelOf(pin);
    if (pin.hashes.length === 0) throw new PackageError("its lock file has no hash to check a download against");
    if ((await this.snapshot.mask(label)) !== label) throw new PackageError("its name or version holds a credential");
    const key = JSON.stringify([ecosystem, label, pin.hashes]);
    try {
      if (!this.#opened.has(key) && this.#opened.size >= LIMITS.packages) {
        throw new PackageError(`one review reads at most ${LIMITS.packages} packages`);
      }
      return {
        label,
        lockFile,
        ...(await remember(this.#opened, key, () => this.#fetch({ ecosystem, registry, pin }))),
      };
    } catch (error) {
      // Other errors can quote the archive, or name folders on this machine.
      const failure = error instanceof PackageError ? error : new PackageError("it could not be unpacked");
      this.failures.set(label, failure.message);
      throw failure;
    }
  }

  async #fetch(pinned: PinnedPackage): Promise<Pick<OpenPackage, "files" | "oversize">> {
    const { store, masker } = this.masked;
    const { fetchPackage } = await import("./fetch-package.js");
    const { commit, oversize } = await fetchPackage(store, this.cacheDir, pinned);
    return { files: new Snapshot(new MaskedFiles(store, masker), commit, commit, [], isCredentialFile), oversize };
  }

  async #choose(side: Side, spec: string): Promise<Locked> {
    const { locked, unread } = await this.#index(side);
    const matching = locked.filter((each) => matchesSpec(each, spec));
    const [first, second] = groupBy(matching, fullName).values();
    // A bundled copy has no hash of its own.
    const chosen = first?.find(({ pin }) => pin.hashes.length > 0) ?? first?.[0];
    if (chosen && !second) return chosen;
    const named = (some: readonly Locked[]): Promise<string> =>
      this.#shortList(some.map((each) => `${fullName(each)} (${each.lockFile})`));
    if (chosen) throw new PackageError(`several are pinned, so name one of ${await named(matching)}`);
    const bare = spec.replace(/(?<=.)@.*/, "").toLowerCase();
    const near = locked.filter(({ pin }) => pin.name.toLowerCase().includes(bare) || spec.startsWith(`${pin.name}/`));
    const reasons = [
      `no lock file for ${this.ecosystems.join(" or ")} pins it at ${side}`,
      near.length > 0 && `these are pinned: ${await named(near)}`,
      unread.length > 0 && `these could not be read: ${await this.#shortList(unread)}`,
    ];
    throw new PackageError(reasons.filter(Boolean).join("; "));
  }

  #shortList(names: readonly string[]): Promise<string> {
    const all = unique(names).map((name) => name.replace(/\p{Cc}/gu, " "));
    return this.snapshot.mask(all.slice(0, MAX_NAMED).join(", ") + (all.length > MAX_NAMED ? ", ..." : ""));
  }

  #index(side: Side): Promise<Index> {
    return remember(this.#indexes, side, async () => {
      const { snapshot, masked, registries } = this;
      const depth = (path: string): number => path.split("/").length;
      const lockFiles = [...(await masked.store.tree(snapshot[side])).keys()]
        .flatMap((lockFile) => {
          const ecosystem: Ecosystem | undefined = formatOf(lockFile)?.ecosystem;
          const registry = ecosystem && registries[ecosystem];
          return ecosystem && registry && !snapshot.hides(lockFile) ? { lockFile, ecosystem, registry } : [];
        })
        .sort((a, b) => depth(a.lockFile) - depth(b.lockFile) || compareText(a.lockFile, b.lockFile));
      const index: Index = { locked: [], unread: [] };
      for (const [at, file] of lockFiles.entries()) {
        const hasRoom = at < MAX_LOCK_FILES && index.locked.length < LIMITS.pins;
        const pins = hasRoom ? await readPins(snapshot, masked.store, side, file.lockFile) : undefined;
        if (!pins) index.unread.push(file.lockFile);
        for (const pin of pins ?? []) index.locked.push({ ...file, pin });
      }
      return index;
    });
  }
}

function fullName({ ecosystem, pin }: Locked): string {
  return `${ecosystem}:${labelOf(pin)}`;
}

/** `spec` is a name, with `npm:`, `pypi:` or `go:` before it and `@version` after it where that is needed. */
function matchesSpec({ ecosystem, pin }: Locked, spec: string): boolean {
  const [, prefix = ecosystem, name = "", version = pin.version] = /^(?:(\w+):)?(.[^@]*)(?:@(.*))?$/.exec(spec) ?? [];
  const isSame = pin.name === canonicalName(ecosystem, name) || pin.alias === name;
  return isSame && prefix === ecosystem && version === pin.version;
}
