import { createHash } from "node:crypto";

/** The same seed and name give the same choices. */
export function randomFor(seed: number, name: string) {
  let count = 0;
  const next = () => createHash("sha256").update(`${seed} ${name} ${count++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (probability: number) => next() < probability,
    between: (low: number, high: number) => low + Math.floor(next() * (high - low + 1)),
    pick: <T>(choices: readonly T[]) => choices[Math.floor(next() * choices.length)],
  };
}

export type Random = ReturnType<typeof randomFor>;
