import { paint, type Style } from "./output.ts";
import { oneLine } from "./text.ts";

export type Cell = string | number | null | undefined;
/** By heading. The last column is cut to fit. */
export type Columns<T> = Record<string, (item: T) => Cell>;

const GAP = "  ";
const WIDEST_CELL = 60;
const NARROWEST_LAST = 24;
const PIPED_LAST = 200;

const STYLES = new Map<string, Style>([
  ...["completed", "delivered", "live"].map((word) => [word, "green"] as const),
  ...["paused", "draining", "skipped"].map((word) => [word, "yellow"] as const),
  ...["failed", "lost", "missed"].map((word) => [word, "red"] as const),
  ["running", "cyan"],
  ["cancelled", "dim"],
]);

export function table<T>(items: readonly T[], columns: Columns<T>, withHeadings = true): string {
  const headings = Object.keys(columns);
  const rows = items.map((item) => Object.values(columns).map((cell) => String(cell(item) ?? "")));
  const cells = [headings, ...rows].map((row) => row.slice(0, -1).map((cell) => oneLine(cell, WIDEST_CELL)));
  const widths = headings.slice(0, -1).map((_, at) => Math.max(...cells.map((row) => row[at]?.length ?? 0)));
  const used = widths.reduce((sum, width) => sum + width + GAP.length, 0);
  const room = process.stdout.columns ? Math.max(process.stdout.columns - used, NARROWEST_LAST) : PIPED_LAST;
  const lines = [headings, ...rows].map((row, index) => {
    const padded = widths.map((width, at) => {
      const cell = cells[index]?.[at] ?? "";
      const style = headings[at] === "STATUS" && STYLES.get(cell);
      return style ? paint(style, cell.padEnd(width), process.stdout) : cell.padEnd(width);
    });
    const line = [...padded, oneLine(row.at(-1) ?? "", room)].join(GAP).trimEnd();
    return index === 0 ? paint("bold", line, process.stdout) : line;
  });
  return lines.slice(withHeadings ? 0 : 1).join("\n");
}
