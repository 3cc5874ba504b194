const CONTROLS = /(?!\t|\r?\n)\p{Cc}/gu;
/** These reorder or hide text, which matters where a person decides by what they read. */
const DISGUISES = /[\p{Bidi_Control}\u200b\u2028\u2029\u{e0000}-\u{e007f}]/gu;

const spelled = (characters: string): string =>
  characters.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Spells out every control character but tabs and line ends, so that a terminal shows it and does not obey it. */
export const inert = (text: string): string => text.replace(CONTROLS, spelled);

/** Inert too, and it parses to exactly the same value. */
export const toJson = (value: unknown, indent?: number): string =>
  inert(JSON.stringify(value, null, indent)).replace(DISGUISES, spelled);

/** The start of a text, inert and on one line. */
export function oneLine(text: string, length: number): string {
  const start = text.trimStart().slice(0, length * 8);
  const characters = [...inert(start.replace(/\s+/g, " ").trimEnd()).replace(DISGUISES, spelled)];
  const isWhole = characters.length <= length && start.length < length * 8;
  return isWhole ? characters.join("") : `${characters.slice(0, length - 1).join("")}…`;
}

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
  if (ms < 5_400_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} days`;
}

export function relative(time: string | null): string {
  if (!time) return "";
  const ms = Date.parse(time) - Date.now();
  if (Math.abs(ms) < 1000) return "now";
  return ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`;
}

export const dollars = (cost: number | null): string =>
  cost === null ? "price unknown" : `$${cost.toFixed(cost > 0 && cost < 1 ? 4 : 2)}`;
