import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";

// An `import` would load all of Node's streams and file handles first.
const { readFileSync, renameSync, writeFileSync } = process.getBuiltinModule("node:fs");

interface CachedScript<T> {
  exports: T;
  /** It did not have to be compiled. */
  cached: boolean;
  /** Saves what V8 has compiled so far, unless there is a cache already. */
  keep(): void;
}

/**
 * Runs a CommonJS file from V8's code cache, which spares a small review a quarter of its time. Node's own compile cache
 * needs Node 22. The cache is code, so it lies beside the script, and never where a CI job might restore it from a
 * pull request. Where it cannot be written, the script is compiled each time.
 */
export function runScript<T>(url: URL): CachedScript<T> {
  const filename = fileURLToPath(url);
  const cacheFile = `${filename}.cache`;
  const cachedData = ignoringErrors(() => readFileSync(cacheFile));
  const source = `(function (module, require, scriptUrl) {${readFileSync(filename, "utf8")}\n})`;
  const script = new Script(source, { filename, cachedData });
  const module = { exports: {} as T };
  script.runInThisContext()(module, createRequire(url), url.href);

  const cached = cachedData !== undefined && !script.cachedDataRejected;
  let due = !cached;
  const write = (): void => {
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  };
  return {
    exports: module.exports,
    cached,
    keep() {
      if (due) ignoringErrors(write);
      due = false;
    },
  };
}

function ignoringErrors<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
