import { mkdirSync } from "node:fs";
import path from "node:path";
import { expect, it } from "vitest";
import { findRepository } from "../../src/eval/repositories.js";
import { tempDir } from "../support/fixtures.js";

it.each([
  ["acme/shop", "repos/acme/shop"],
  ["acme/shop", "repos/acme+shop"],
  ["acme/shop", "repos/acme+shop/repo"],
  ["acme/shop", "repos/shop"],
  ["acme/shop", "repos/shop.git"],
  ["https://git.example.invalid/acme/shop.git", "repos/acme/shop"],
  ["git@git.example.invalid:acme/shop", "repos/acme+shop"],
  ["acme/shop", "cases/acme/shop"],
  ["../shop", "shop"],
])("finds %s in %s", (repo, folder) => {
  const root = tempDir();
  mkdirSync(path.join(root, folder, ".git"), { recursive: true });
  const folders = { cases: path.join(root, "cases"), repos: path.join(root, "repos"), mirrors: root };
  expect(findRepository(repo, folders)).toEqual({ dir: path.join(root, folder) });
});

it.each([
  ["acme/shop", "https://github.com/acme/shop.git"],
  ["https://git.example.invalid/shop", "https://git.example.invalid/shop"],
])("names the URL of %s when there is no clone", (repo, url) => {
  const root = tempDir();
  expect(findRepository(repo, { cases: root, repos: root, mirrors: root })).toEqual({ url });
});
