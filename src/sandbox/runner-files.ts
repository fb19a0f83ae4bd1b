import { posix } from "node:path";
import { LOCK, MANIFEST } from "../repo/file-kinds.js";
import type { Recipe } from "./sandbox.js";

const RUNNER_FILES = [
  /(vite|vitest|jest|babel)[.-](config|workspace|setup)\b[^/]*|setupTests\.\w+|\.(babel|mocha)rc[^/]*/,
  /[jt]sconfig[^/]*\.json|(node_modules|\.?venv|__mocks__)\/.*/,
  /(conftest|sitecustomize|pytest)\.py|\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg/,
  /go\.(mod|work)|\.rspec|(test|spec|rails)_helper\.rb/,
];
const RUNNER_FILE = new RegExp(`(^|/)(${RUNNER_FILES.map(({ source }) => source).join("|")})$`, "i");

/** A change to such a file can make a test pass and leave the code as it was. */
export function configuresRunner(path: string, { test, build = "", dir = "" }: Recipe = { test: "" }): boolean {
  const named = `${test} ${build}`.split(/[\s='";&|]+/).map((word) => posix.join(dir, word));
  return named.includes(path) || [RUNNER_FILE, MANIFEST, LOCK].some((kind) => kind.test(path));
}
