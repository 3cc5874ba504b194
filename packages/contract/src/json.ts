import { z } from "zod";

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** For values that came out of `JSON.parse`, which need no second walk. */
export const json = z.unknown() as z.ZodType<Json, Json>;
export const jsonObject = z.record(z.string(), json);

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Whether arrays and objects nest deeper than `limit`. Stops there, so it cannot overflow the stack. */
export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return limit === 0 || Object.values(value).some((member) => nestsDeeperThan(member, limit - 1));
}
