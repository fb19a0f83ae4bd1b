/** Git can store names that it would never check out. */
export function isPlainPath(path: string): boolean {
  return !/\p{Cc}/u.test(path) && path.split("/").every((name) => !/^(\.{0,2}|\.git)$/i.test(name));
}

/** `a` and `a/b`, for `a/b/c`. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
