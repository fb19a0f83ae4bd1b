import { existsSync, mkdirSync, utimesSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { Lease } from "../../../src/repo/mirror/lease.js";
import { mirrorDir, sweepMirrors } from "../../../src/server/ops/mirrors.js";
import { tempDir } from "../../support/fixtures.js";

const IDS = [1, 2, 3];

it.each([
  { what: "keeps all within the cap", mirrorBytes: 300, kept: [1, 2, 3] },
  { what: "evicts the least recently used", mirrorBytes: 250, kept: [2, 3] },
  { what: "spares one in use", mirrorBytes: 250, busy: 1, kept: [1, 3] },
  { what: "spares one in use, whatever the cap", mirrorBytes: 0, busy: 2, kept: [2] },
  { what: "deletes a forgotten one before any other", mirrorBytes: 250, forgotten: 3, kept: [1, 2] },
  { what: "waits for a forgotten one's job to let go", mirrorBytes: 300, forgotten: 3, busy: 3, kept: [1, 2, 3] },
])("$what", async ({ mirrorBytes, busy, forgotten, kept }) => {
  const dataDir = tempDir();
  const dirOf = (repoId: number) => mirrorDir(dataDir, { forge: "gitea", installation: "a-b é", repoId });
  const lease = busy ? new Lease(dirOf(busy)) : undefined;
  onTestFinished(() => lease?.release());
  for (const id of IDS) {
    mkdirSync(path.join(dirOf(id), "objects"), { recursive: true });
    writeFileSync(path.join(dirOf(id), "objects/pack"), Buffer.alloc(100));
    utimesSync(dirOf(id), id, id);
  }
  writeFileSync(path.join(dataDir, "mirrors/.DS_Store"), "");
  const known = IDS.filter((id) => id !== forgotten);
  const repositories = async () => known.map((id) => ({ installation: "gitea/a-b é", tenant: `gitea/${id}` }));

  const bytes = await sweepMirrors({ dataDir, mirrorBytes }, { repositories });
  expect([bytes, IDS.filter((id) => existsSync(dirOf(id)))]).toEqual([kept.length * 100, kept]);
});
