import { loadSettings } from "../config/settings.js";
import { oneLine } from "../render/literal.js";
import { EVERYTHING } from "../render/markdown.js";
import { crossCheckComment } from "../render/replies.js";
import { renderCrossCheck } from "../render/terminal.js";
import { proveClaims } from "../review/proof/prove.js";
import { crossCheck } from "../review/tasks/outside-claims.js";
import { Reviewer } from "../reviewer/reviewer.js";
import { type Target, withTarget } from "../reviewer/target.js";
import { readClaimsFile } from "./claims-file.js";
import { EXIT, type Io, screenOf } from "./io.js";
import { toJson } from "./print.js";
import { withProgress } from "./progress.js";

interface AuditFlags extends Target {
  file: string;
  config?: string;
  proveAll?: boolean;
  format: "terminal" | "markdown" | "json";
}

export function run(flags: AuditFlags, io: Io): Promise<number> {
  const reviewer = new Reviewer(loadSettings(io.env, flags.config));
  for (const warning of reviewer.settings.warnings) io.stderr.write(`${oneLine(warning)}\n`);
  const { env, signal, stdout } = io;
  return withTarget(flags, { reviewer, env, signal }, async (opened) => {
    const { base, head } = opened.snapshot;
    const given = await readClaimsFile(flags.file, () => opened.snapshot.list());
    const { claims, usage } = await withProgress(io, reviewer.settings.secrets, (onEvent) =>
      reviewer.work(opened, { signal, onEvent }, async (context) => ({
        claims: await proveClaims(context, await crossCheck(context, given), flags.proveAll),
        usage: context.spent(),
      })),
    );
    const complete = claims.every(({ outcome }) => outcome !== "unaudited");
    if (flags.format === "json") stdout.write(toJson({ version: 1, base, head, complete, claims, usage }));
    else if (flags.format === "markdown") stdout.write(`${crossCheckComment(claims, head, {}, EVERYTHING)}\n`);
    else stdout.write(renderCrossCheck(claims, screenOf(stdout, env)));
    return complete ? EXIT.ok : EXIT.incomplete;
  });
}
