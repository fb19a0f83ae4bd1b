/** Rows of plain text in aligned columns. A cell longer than `maxWidth` pushes only its own row out of line. */
export function columns(rows: readonly (readonly (string | number)[])[], maxWidth = Infinity): string[] {
  const widths = (rows[0] ?? []).map((_, at) =>
    rows.reduce((widest, row) => Math.min(maxWidth, Math.max(widest, String(row[at]).length)), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, at) => String(cell).padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
