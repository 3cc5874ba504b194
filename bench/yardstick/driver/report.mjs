// Turns runs into Markdown tables.
import { percentile } from "./numbers.mjs";

function format(value = "") {
  if (typeof value === "number") return String(Number(value.toFixed(Math.abs(value) < 1000 ? 1 : 0)));
  if (typeof value !== "object") return value;
  return Object.entries(value)
    .map(([key, inner]) => `${key} ${format(inner)}`)
    .join(", ");
}

/** The run whose first metric is the median. One failed run fails the row. */
function medianRun(runs) {
  const failed = runs.find((run) => run.error);
  if (failed) return { error: failed.error };
  const headlines = runs.map((run) => Object.values(run.metrics)[0]);
  const { metrics } = runs[headlines.indexOf(percentile(headlines, 50))];
  return runs.length > 1 ? { ...metrics, allRuns: headlines.map(format).join(" / ") } : metrics;
}

export function renderTables(runs) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [...Map.groupBy(runs, (run) => run.scenario)]
    .map(([scenario, group]) => {
      const rows = [...Map.groupBy(group, (run) => run.system)].map(([system, own]) => ({ system, ...medianRun(own) }));
      const columns = [...new Set(rows.flatMap(Object.keys))];
      const body = rows.map((row) => line(columns.map((column) => format(row[column]))));
      return [
        `### ${scenario} (${format(group[0].size)})`,
        "",
        line(columns),
        line(columns.map(() => "---")),
        ...body,
      ].join("\n");
    })
    .join("\n\n");
}
