import { BarElement, CategoryScale, Chart, LinearScale, Tooltip } from "chart.js";
import { type ReactNode, useSyncExternalStore } from "react";
import { Bar } from "react-chartjs-2";
import { theme } from "../lib/preferences.ts";
import { Row } from "./layout.tsx";
import type { Tone } from "./status.tsx";

Chart.register(BarElement, CategoryScale, LinearScale, Tooltip);
Chart.defaults.font.family = "Inter Variable, sans-serif";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
function onSystemChange(listener: () => void): () => void {
  systemIsDark.addEventListener("change", listener);
  return () => systemIsDark.removeEventListener("change", listener);
}

/** A canvas cannot read the style sheet's colours, so an element resolves them. */
function colour(name: string): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--color-${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

interface BarChartProps {
  title: string;
  labels: string[];
  series: { label: string; tone: Tone; data: number[] }[];
  format(value: number): string;
  whole?: boolean;
}

export default function BarChart({ title, labels, series, format, whole }: BarChartProps): ReactNode {
  theme.use();
  useSyncExternalStore(onSystemChange, () => systemIsDark.matches);
  const axis = { stacked: true, border: { display: false } };
  const color = colour("muted");
  const totals = series.map(({ label, tone, data }) => ({
    label,
    tone,
    total: format(data.reduce((a, b) => a + b, 0)),
  }));
  return (
    <>
      <div className="relative h-44">
        <Bar
          aria-label={`${title}: ${totals.map(({ label, total }) => `${label} ${total}`).join(", ")}`}
          data={{
            labels,
            datasets: series.map(({ tone, ...set }) => ({
              ...set,
              backgroundColor: colour(`fill-${tone}`),
              borderRadius: 2,
              maxBarThickness: 28,
            })),
          }}
          options={{
            animation: false,
            maintainAspectRatio: false,
            interaction: { mode: "index", intersect: false },
            plugins: {
              tooltip: { callbacks: { label: ({ dataset, raw }) => ` ${dataset.label}: ${format(Number(raw))}` } },
            },
            scales: {
              x: {
                ...axis,
                grid: { display: false },
                ticks: { color, maxRotation: 0, autoSkipPadding: 20, maxTicksLimit: 7 },
              },
              y: {
                ...axis,
                grid: { color: colour("line") },
                ticks: {
                  color,
                  maxTicksLimit: 5,
                  precision: whole ? 0 : undefined,
                  callback: (value) => format(Number(value)),
                },
              },
            },
          }}
        />
      </div>
      <Row className="gap-x-4 text-xs text-muted">
        {totals.map(({ label, tone, total }) => (
          <span key={label} className="flex items-center gap-1.5">
            <span className="size-2 rounded-xs" style={{ background: `var(--color-fill-${tone})` }} />
            {label} <span className="font-medium text-ink tabular-nums">{total}</span>
          </span>
        ))}
      </Row>
    </>
  );
}
