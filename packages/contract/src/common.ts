import { z } from "zod";
import { json } from "./json.ts";

export const timestamp = z.iso.datetime({ offset: true, error: "expected a time such as 2030-01-31T09:00:00Z" });
export const idParams = z.object({ id: z.string() });
export const httpUrl = z.url({ protocol: /^https?$/, error: "expected an http or https URL" }).max(2000);

/** The query of every list. Only an admin may name a `user_id`, or `all`. */
export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z.string().optional(),
  user_id: z.string().optional(),
});
export type PageQuery = z.infer<typeof pageQuery>;

export interface Page<T> {
  data: T[];
  next_cursor: string | null;
}
export const pageOf = <T extends z.ZodType>(item: T) =>
  z.object({ data: z.array(item), next_cursor: z.string().nullable() });

export const errorBody = z.object({
  error: z.object({ code: z.string(), message: z.string(), details: json.optional() }),
});
export type ErrorBody = z.infer<typeof errorBody>;
