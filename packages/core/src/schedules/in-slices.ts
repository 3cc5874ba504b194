import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

/** Lets other work run in between. A long schedule takes milliseconds to read, and a page can hold hundreds. */
export async function* inSlices<T>(items: readonly T[]): AsyncGenerator<T> {
  let since = performance.now();
  for (const item of items) {
    if (performance.now() - since > SLICE_MS) {
      await setImmediate();
      since = performance.now();
    }
    yield item;
  }
}
