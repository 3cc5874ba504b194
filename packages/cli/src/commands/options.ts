import { type Command, InvalidArgumentError } from "commander";

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const commaList = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(/[\s,]+/).filter(Boolean),
];

export function number(value: string): number {
  if (!/^-?(\d+\.?\d*|\.\d+)$/.test(value.trim()))
    throw new InvalidArgumentError("Expected a number, such as 2 or 0.5.");
  return Number(value);
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
const SPAN = /(\d+(?:\.\d+)?)(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:rs?|ours?)?|d(?:ays?)?)/g;

export function seconds(value: string): number {
  const text = value
    .toLowerCase()
    .replace(/(?<=\D)\s+|\s+(?=\D)/g, "")
    .trim();
  if (/^\d+$/.test(text)) return Number(text);
  if (!text || text.replace(SPAN, "")) throw new InvalidArgumentError("Expected a span such as 90s, 10m, 1h30m or 2d.");
  const parts = [...text.matchAll(SPAN)].map(
    ([, amount, unit = ""]) => Number(amount) * (UNIT_SECONDS[unit.charAt(0)] ?? 0),
  );
  return parts.reduce((sum, part) => sum + part);
}

export function pairs(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = value.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Expected key=value.");
  return { ...earlier, [value.slice(0, at)]: value.slice(at + 1) };
}

export interface ModuleFlags {
  actionsModule?: string[];
  actionsFile?: string[];
}

export const withModules = (command: Command): Command =>
  command
    .option("--actions-module <package>", "load actions from a package (repeatable)", collect)
    .option("--actions-file <path>", "load actions from a file (repeatable)", collect);

export const withExamples = (command: Command, ...lines: string[]): Command =>
  command.addHelpText("before", `Examples:\n${lines.map((line) => `  taskherd ${line}\n`).join("")}`);

/** Leaves out what is undefined, so that spreading it overrides nothing. */
export const defined = <T extends object>(fields: T): Partial<T> =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
