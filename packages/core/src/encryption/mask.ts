const DOTS = "••••";
const SHOWN = 4;

/** What a read shows in place of a secret. An unset one stays empty. */
export function maskOf(secret: string): string {
  if (secret === "") return "";
  const characters = [...secret];
  if (characters.length <= 2 * SHOWN) return DOTS + DOTS;
  return [...characters.slice(0, SHOWN), DOTS, ...characters.slice(-SHOWN)].join("");
}

/** The secret that a write means: writing the mask back keeps the stored one. */
export const unlessMask = (given: string, stored: string | undefined): string =>
  stored !== undefined && given === maskOf(stored) ? stored : given;

/** True of a mask that `unlessMask` did not recognise, which nobody means as a secret. */
export const looksMasked = (text: string): boolean => text.includes(DOTS);
