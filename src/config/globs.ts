import picomatch from "picomatch";

export type PathFilter = (path: string) => boolean;

/**
 * Globs as people know them from .gitignore: one without a slash matches at any depth, a folder matches all
 * that is in it, `!` takes paths back, and the last match wins.
 */
export function matchGlobs(globs: readonly string[], { ignoreCase = false } = {}): PathFilter {
  // Without the `s` flag a line break in a file's name would slip past every glob.
  const options = { dot: true, nonegate: true, flags: ignoreCase ? "is" : "s" };
  const rules = globs.map((glob) => {
    const body = glob.replace(/^!/, "").replace(/\\(?![[\](){}?!])/g, "/");
    const anchored = /\/./.test(body);
    const pattern = (anchored ? "" : "**/") + body.replace(/^\.?\/|\/$/g, "");
    const matches = picomatch([pattern, `${pattern}/**`], options);
    // Folders such as `(admin)` and `[id]` are common in web projects, and people write them unescaped.
    const literal = picomatch([escapeGroups(pattern), `${escapeGroups(pattern)}/**`], options);
    return { selects: !glob.startsWith("!"), matches: (path: string) => matches(path) || literal(path) };
  });
  return (path) => rules.findLast((rule) => rule.matches(path))?.selects ?? false;
}

function escapeGroups(pattern: string): string {
  return pattern.replace(/(?<!\\)[[\]()]/g, "\\$&");
}
