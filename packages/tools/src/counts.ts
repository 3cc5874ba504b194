import { z } from "zod";

/** How many of something to show. A model that asks for too many gets the most, which saves it a turn. */
export const howMany = (usual: number, most: number): z.ZodType<number> =>
  z
    .int()
    .min(1)
    .default(usual)
    .describe(`At most ${most}`)
    .transform((wanted) => Math.min(wanted, most));
