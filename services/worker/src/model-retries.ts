import { MAX_HELD_MS } from "@taskherd/core/providers/turns";
import type { Entry, EntryData } from "@taskherd/engine/journal";

export type Try = EntryData["model.retried"];

const TRIES_PER_MODEL = 3;
/** About three hours of back-off. */
const MAX_TRIES = 45;
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 300_000;

/** A model has its turn until it fails three times in a row. One that refused for good gets no further turn. */
export function modelToTry(
  models: string[],
  tries: readonly Omit<Try, "delay_ms">[],
  current: string | undefined,
): string {
  const usable = usableOf(models, tries);
  const last = tries.at(-1)?.model ?? current ?? "";
  const streak = tries.length - 1 - tries.findLastIndex(({ model }) => model !== last);
  if (usable.includes(last) && (streak === 0 || streak % TRIES_PER_MODEL !== 0)) return last;
  return (usable.find((model) => models.indexOf(model) > models.indexOf(last)) ?? usable[0] ?? models[0]) as string;
}

/** Says whether and when the call is tried again. */
export function afterFailure(failed: EntryData["model.failed"], models: string[], earlier: readonly Try[]): Entry {
  const tries = [...earlier, failed];
  if (failed.error.kind === "overflow" || usableOf(models, tries).length === 0 || tries.length >= MAX_TRIES) {
    return { type: "model.failed", data: failed };
  }
  const next = modelToTry(models, tries, undefined);
  const itsTries = tries.filter(({ model }) => model === next);
  const backOff = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** (itsTries.length - 1)) * (0.75 + Math.random() / 2);
  const asked = itsTries.at(-1)?.error.retry_after_ms;
  const delay_ms =
    itsTries.length === 0
      ? 0
      : Math.ceil(asked === undefined ? backOff : Math.max(asked, Math.min(backOff, MAX_HELD_MS)));
  if (delay_ms <= MAX_HELD_MS) return { type: "model.retried", data: { ...failed, delay_ms } };
  return {
    type: "model.retried",
    data: { ...failed, delay_ms, on: { kind: "provider", for_ms: delay_ms, detail: failed.error.message } },
  };
}

const usableOf = (models: string[], tries: readonly Omit<Try, "delay_ms">[]): string[] =>
  models.filter((model) => !tries.some((each) => each.model === model && each.error.kind === "fatal"));
