import { z } from "zod";

const knownFinding = z.object({
  id: z.string(),
  path: z.string(),
  title: z.string(),
  /** Hashes of the quoted lines. */
  code: z.array(z.string()),
});

/** What Crosscheck remembers about one pull request. */
export const prStateSchema = z.object({
  version: z.literal(1),
  /** The last head that models were paid to review. */
  head: z.string().optional(),
  /** The id of the last command comment that was carried out. */
  command: z.number().optional(),
  /** A maintainer has let this fork's pull request be reviewed. */
  admitted: z.boolean().optional(),
  findings: z.array(knownFinding),
});

export type KnownFinding = z.output<typeof knownFinding>;
export type PrState = z.output<typeof prStateSchema>;

export const EMPTY_STATE: PrState = { version: 1, findings: [] };
