/**
 * GET   /v1/usage          usageQuery → page of usageRow
 * GET   /v1/budgets/:key   → budget
 * PATCH /v1/budgets/:key   budgetPatch → budget
 */
import { z } from "zod";
import { pageQuery } from "./common.ts";
import { usage } from "./tasks.ts";
import { givenDayOrTime } from "./times.ts";

export const usageQuery = pageQuery.extend({
  from: givenDayOrTime.optional().describe("Inclusive"),
  to: givenDayOrTime.optional().describe("Exclusive"),
  group_by: z
    .string()
    .regex(/^(user|model|day|metadata\..+)$/, "expected user, model, day or metadata.<key>")
    .optional(),
});
export type UsageQuery = z.infer<typeof usageQuery>;

export const usageRow = usage.extend({
  key: z.string().nullable().describe("The user's id, the model, the UTC day or the metadata value"),
  calls: z.number(),
});
export type UsageRow = z.infer<typeof usageRow>;

export const budget = z.object({ key: z.string(), max_cost_usd: z.number(), spent_usd: z.number() });
export type Budget = z.infer<typeof budget>;
export const budgetPatch = z.strictObject({ max_cost_usd: z.number().positive() });
export type BudgetPatch = z.infer<typeof budgetPatch>;
