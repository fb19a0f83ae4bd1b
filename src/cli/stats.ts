import { withEnvFile } from "../config/app.js";
import { readRawSettings, storageOf } from "../config/settings.js";
import { parsePeriod } from "../scoreboard/filter.js";
import { readScoreboard } from "../scoreboard/scoreboard.js";
import { renderScoreboard } from "../scoreboard/terminal.js";
import { openExisting } from "../store/read-only.js";
import { UsageError } from "../util/errors.js";
import { EXIT, type Io, screenOf } from "./io.js";
import { toJson } from "./print.js";

interface StatsFlags {
  days?: string;
  repo?: string;
  config?: string;
  format: "terminal" | "json";
}

export async function run(flags: StatsFlags, { env: given, stdout }: Io): Promise<number> {
  const repo = flags.repo?.trim().toLowerCase() || undefined;
  if (repo && !/^[\w.-]+\/[\w.-]+$/.test(repo))
    throw new UsageError("--repo must be written owner/name, as in acme/shop.");
  const filter = { ...parsePeriod(flags, "--"), repo };
  const env = withEnvFile(given);
  const db = await openExisting(storageOf(env, readRawSettings(env, flags.config)));
  const board = await readScoreboard(db, filter).finally(() => db.destroy());
  stdout.write(flags.format === "json" ? toJson(board) : renderScoreboard(board, screenOf(stdout, given)));
  return EXIT.ok;
}
