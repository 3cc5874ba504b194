import { setTimeout as sleep } from "node:timers/promises";

/** A model that takes so many requests in any window of `windowMs`, and refuses the rest with a 429. */
export function rateLimited({ perMinute, windowMs = 60_000, latencyMs = 0 }) {
  const accepted: number[] = [];
  const allowance = (perMinute * windowMs) / 60_000;
  const limited = {
    accepted,
    refused: 0,
    /** Accepted requests a minute, from the first to the last. */
    rate: () => (60_000 * (accepted.length - 1)) / (accepted.at(-1) - accepted[0]),
    async script() {
      const now = performance.now();
      const waitMs = (accepted.at(-allowance) ?? -Infinity) + windowMs - now;
      if (waitMs > 0) {
        limited.refused++;
        return { status: 429, headers: { "retry-after": String(Math.ceil(waitMs / 1000)) } };
      }
      accepted.push(now);
      await sleep(latencyMs);
      return "done";
    },
  };
  return limited;
}
