import type { Task, Usage, WaitingOn } from "@taskherd/contract/tasks";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
export const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  const pair = (small: number, per: number, large: string, unit: string): string =>
    `${Math.floor(small / per)} ${large}${small % per ? ` ${small % per} ${unit}` : ""}`;
  if (seconds < 3600) return pair(seconds, 60, "min", "s");
  const minutes = Math.floor(seconds / 60);
  return minutes < 1440 ? pair(minutes, 60, "h", "min") : pair(Math.floor(minutes / 60), 24, "d", "h");
}

const relativeFormat = new Intl.RelativeTimeFormat("en", { style: "narrow" });

export function relative(time: number, now: number): string {
  const ms = time - now;
  const size = Math.abs(ms);
  if (size < 5000) return "just now";
  const [unit, length] =
    size < MINUTE ? ["second", 1000] : size < HOUR ? ["minute", MINUTE] : size < DAY ? ["hour", HOUR] : ["day", DAY];
  return relativeFormat.format(Math.round(ms / length), unit as Intl.RelativeTimeFormatUnit);
}

export const exactTime = (time: string | number, timeZone?: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long", timeZone });

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
export const count = (value: number): string =>
  value < 10_000 ? value.toLocaleString("en") : compactFormat.format(value);
export const plural = (value: number, noun: string): string =>
  `${value.toLocaleString("en")} ${noun}${value === 1 ? "" : "s"}`;

export function money(usd: number | null): string {
  if (usd === null) return "price unknown";
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  const digits = usd > 0 && usd < 0.1 ? 4 : 2;
  return `$${usd.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}

export const tokensOf = (usage: Usage): number => usage.input_tokens + usage.output_tokens;
export const tokenSplit = ({ input_tokens, cached_tokens, output_tokens }: Usage): string =>
  `${count(input_tokens)} in${cached_tokens ? ` (${count(cached_tokens)} cached)` : ""}, ${count(output_tokens)} out`;

/** The sum of the known prices, and a word on the others. */
export function totalCost(usages: Usage[]): string {
  const known = usages.filter((usage) => usage.cost_usd !== null);
  if (known.length === 0 && usages.length > 0) return money(null);
  const sum = money(known.reduce((total, usage) => total + (usage.cost_usd ?? 0), 0));
  return known.length < usages.length ? `${sum} + unpriced` : sum;
}

export const sentence = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
export const oneLine = (text: string): string => text.trimStart().slice(0, 200).replace(/\s+/g, " ");
/** The start of a Markdown text, without the marks that only a renderer should see. */
export const plainLine = (markdown: string): string =>
  oneLine(
    markdown
      .trimStart()
      .slice(0, 1000)
      .replace(/^[ \t]*(?:```.*|(?:#{1,6}|>|[-*+])[ \t])/gm, "")
      .replace(/!?\[([^[\]\n]*)\]\([^()\s]*\)/g, "$1")
      .replace(
        /`([^`\n]+)`|(?<![\w*])(\*{1,3}|~~)(?=[^\s*])(.*?[^\s*])\2(?![\w*])/g,
        (_, code, _mark, text) => code ?? text.replaceAll("`", ""),
      ),
  );
export const titleOf = (task: Task): string => task.name ?? oneLine(task.prompt ?? sentence(task.kind));
export const pretty = (value: unknown): string => JSON.stringify(value, null, 2);
export const modelName = (model: string): string => model.slice(model.indexOf(":") + 1);
export const reasonOf = ({ kind, detail }: WaitingOn): string =>
  ["provider", "budget"].includes(kind) ? `Waiting on its ${kind}: ${detail}` : `Waiting for ${detail}`;
