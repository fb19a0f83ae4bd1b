import { columns } from "../render/columns.js";
import type { Share } from "./scores.js";

export function percent({ hits, total }: Share): string {
  return total > 0 ? `${((100 * hits) / total).toFixed(1)}% (${hits} of ${total})` : "n/a";
}

export function table(rows: Parameters<typeof columns>[0]): string {
  return columns(rows).join("\n");
}
