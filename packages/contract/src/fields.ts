import { z } from "zod";

export const nonBlank = z.string().regex(/\S/, "must not be blank");
export const shortText = nonBlank.max(200);
/** A boolean, or its spelling in a query. */
export const flag = z.union([z.boolean(), z.stringbool()]);
