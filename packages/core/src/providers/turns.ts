import type { Provider } from "@taskherd/contract/providers";

export type ProviderLimits = Pick<Provider, "requests_per_minute" | "max_concurrency">;

/** How busy the whole fleet keeps a provider. */
export interface Traffic {
  /** Until the first start that nobody has been promised. */
  backlogMs: number;
  /** The usual time between two starts, or the time since the last if that is longer. */
  gapMs: number;
  calls: number;
  /** Calls that wait in a worker's slot for one of those to end. */
  waiting: number;
}

/** Start after so many milliseconds, ask again soon, or suspend at the provider's gate. */
export type Turn = number | "stay" | "suspend";

/** A longer wait suspends the task, so that it holds no slot. */
export const MAX_HELD_MS = 5000;
/** Requests do not arrive as evenly as they leave. */
const MARGIN = 1.02;
const MIN_GAP_MS = 5;
/** The gate fills a longer line than a newcomer may join, so that those who came first go first. */
const GATE_LEAD = 1.5;

export const hasLimits = (limits: ProviderLimits): boolean =>
  Boolean(limits.requests_per_minute || limits.max_concurrency);

export const spacingMs = ({ requests_per_minute: rate }: ProviderLimits): number =>
  rate ? (MARGIN * 60_000) / rate : 0;

/** How long a line a newcomer may join: enough to keep the provider busy, and little enough to leave slots free. */
const horizonMs = (gapMs: number): number => Math.min(2000, Math.max(500, 10 * gapMs));

/** The turns of one worker's calls, in order. A call that is `ahead` has been through the gate, or someone awaits it. */
export function giveTurns(limits: ProviderLimits, traffic: Traffic, line: readonly { ahead: boolean }[]): Turn[] {
  let { backlogMs, calls, waiting } = traffic;
  const spacing = spacingMs(limits);
  const gap = Math.max(MIN_GAP_MS, traffic.gapMs);
  return line.map(({ ahead }) => {
    const patience = (gapMs: number): number => (ahead ? MAX_HELD_MS : horizonMs(gapMs));
    if (spacing > 0 && backlogMs > patience(spacing)) return "suspend";
    if (calls >= (limits.max_concurrency ?? Infinity)) {
      if ((waiting + 1) * gap > patience(gap)) return "suspend";
      waiting++;
      return "stay";
    }
    calls++;
    backlogMs += spacing;
    return spacing > 0 ? backlogMs - spacing : 0;
  });
}

/** How many tasks to wake at a provider's gate. */
export function roomAtGate(limits: ProviderLimits, { backlogMs, gapMs, calls, waiting }: Traffic): number {
  const spacing = spacingMs(limits);
  const gap = Math.max(MIN_GAP_MS, gapMs);
  const byRate = spacing > 0 ? 1 + Math.floor((GATE_LEAD * horizonMs(spacing) - backlogMs) / spacing) : Infinity;
  const places = (limits.max_concurrency ?? Infinity) + Math.floor((GATE_LEAD * horizonMs(gap)) / gap);
  return Math.max(0, Math.min(byRate, places - calls - waiting));
}
