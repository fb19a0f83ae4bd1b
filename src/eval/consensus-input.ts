import { z } from "zod";
import { UsageError } from "../errors.js";

const name = z.union([z.string().min(1), z.number()], { error: "expected a string or a number" });
const lineNumber = z.number().int().min(0).nullish();

const labelled = z.object({
  id: name,
  pr: name,
  reviewer: name,
  text: z.string(),
  path: z.string().nullish(),
  line: lineNumber,
  end_line: lineNumber,
  goldens: z.array(name).nullish(),
});

/** One reviewer's finding. `goldens` names the known issues that it matches. */
export type Labelled = z.output<typeof labelled>;

/** Reads JSON Lines. `file` only names the source in errors. */
export function parseFindings(text: string, file: string): Labelled[] {
  const lineOfId = new Map<Labelled["id"], number>();
  return text.split("\n").flatMap((row, index) => {
    if (!row.trim()) return [];
    const where = `${file}, line ${index + 1}`;
    const finding = parseFinding(row.trim(), where);
    const earlier = lineOfId.get(finding.id);
    if (earlier) throw new UsageError(`${where}: line ${earlier} has the same "id". Give each finding its own.`);
    lineOfId.set(finding.id, index + 1);
    return finding;
  });
}

function parseFinding(row: string, where: string): Labelled {
  let data: unknown;
  try {
    data = JSON.parse(row);
  } catch {
    throw new UsageError(`${where}: not JSON. Write one object on each line.`);
  }
  const result = labelled.safeParse(data);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) =>
    [path.length > 0 && `"${path.join(".")}"`, message.replace("Invalid input: ", "")].filter(Boolean).join(": "),
  );
  throw new UsageError(`${where}: ${problems.join("; ")}.`);
}
