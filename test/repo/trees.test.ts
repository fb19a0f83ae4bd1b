import path from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import * as git from "../../src/repo/git.js";
import { Trees } from "../../src/repo/trees.js";
import { writeLooseObject } from "../support/git-files.js";
import { TestRepo } from "../support/repo.js";

type Row = [mode: string, name: string, id: string];

/** Writes trees exactly as given, which git's own commands refuse to. Each character of a name is one byte. */
function setUp() {
  const repo = new TestRepo();
  onTestFinished(() => repo.remove());
  const gitDir = path.join(repo.dir, ".git");
  const bytes = ([mode, name, id]: Row) => [Buffer.from(`${mode} ${name}\0`, "latin1"), Buffer.from(id, "hex")];
  const options = { env: git.isolatedEnv(gitDir) };
  return {
    file: (name: string, text = name): Row => ["100644", name, writeLooseObject(gitDir, "blob", Buffer.from(text))],
    tree: (...rows: Row[]) => writeLooseObject(gitDir, "tree", Buffer.concat(rows.flatMap(bytes))),
    listed: async (id: string, only?: RegExp) => [...(await new Trees(options).of(id, only))],
    async workedOut(from: string, id: string, only?: RegExp) {
      const trees = new Trees(options);
      trees.preload(from, [id]);
      return [...(await trees.of(id, only))];
    },
  };
}

it("gives the files that git would list, in git's order, and lists only one commit", async () => {
  const { file, tree, listed, workedOut } = setUp();
  const sortKey = ([mode, name]: Row) => (mode === "40000" ? `${name}/` : name);
  const folderOf = (entry: fc.Arbitrary<string[]>) =>
    fc.dictionary(fc.constantFrom("a", "a.b", "a-b", "a0", "B", "c d", "e\tf\n"), entry).map((entries) => {
      const rows = Object.entries(entries).map(([name, [mode, id]]) => [mode, name, id] as Row);
      return tree(...rows.sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1)));
    });
  const leaf = fc.tuple(
    fc.constantFrom("100644", "100755", "120000", "160000"),
    fc.constantFrom(file("one")[2], file("two")[2]),
  );
  const root = folderOf(fc.oneof(leaf, fc.tuple(fc.constant("40000"), folderOf(leaf))));
  const started = vi.spyOn(git, "streamGit");

  await fc.assert(
    fc.asyncProperty(root, root, fc.constantFrom(undefined, /b$/), async (from, to, only) => {
      const expected = await listed(to, only);
      started.mockClear();
      expect(await workedOut(from, to, only)).toEqual(expected);
      expect(started.mock.calls.filter(([[command]]) => command === "ls-tree")).toHaveLength(1);
    }),
    { seed: 1, numRuns: 30 },
  );
});

it("loses no file of a tree that is unsorted, repeats a name, or has names that look alike", async () => {
  const { file, tree, workedOut } = setUp();
  const [a, b] = [file("a"), file("b")];
  const names = async (from: string, to: string) => (await workedOut(from, to)).map(([name]) => name);

  expect(await names(tree(a, b), tree(b, a))).toEqual(["a", "b"]);
  expect(await names(tree(b, a), tree(a, b))).toEqual(["b", "a"]);
  expect(await names(tree(a, a), tree(a))).toEqual(["a"]);
  expect(await names(tree(file("a\xfe"), file("a\xff")), tree(file("a\xfe")))).toEqual(["a\uFFFD"]);
});

it("keeps git's order for names that JavaScript sorts otherwise", async () => {
  const { file, tree, workedOut } = setUp();
  const names = ["a", "\uFF21", "😀"];
  const rows = names.map((name) => file(Buffer.from(name).toString("latin1")));

  for (const from of [tree(), tree(...rows.slice(1))])
    expect((await workedOut(from, tree(...rows))).map(([name]) => name)).toEqual(names);
});

it("blames only the commit that is damaged", async () => {
  const { file, tree, listed, workedOut } = setUp();
  const [sound, damaged] = [tree(file("a")), tree(["40000", "gone", "1".repeat(40)])];

  expect(await workedOut(damaged, sound)).toEqual(await listed(sound));
  await expect(workedOut(sound, damaged)).rejects.toThrow(git.GitError);
});
