import { LIMITS } from "@taskherd/contract/limits";
import { z } from "zod";

/** What a tool shows at once. It leaves room in the result for a line that says what is left out. */
export const PAGE_SIZE = LIMITS.toolTextCharacters - 1000;

export const workspacePath = z.string().describe("Relative to the workspace");

/** How many of something to show. A model that asks for too many gets the most, which saves it a turn. */
export const howMany = (usual: number, most: number): z.ZodType<number> =>
  z
    .int()
    .min(1)
    .default(usual)
    .describe(`At most ${most}`)
    .transform((wanted) => Math.min(wanted, most));
