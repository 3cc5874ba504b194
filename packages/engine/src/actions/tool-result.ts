import { isJsonObject, type Json } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { describeIssues } from "@taskherd/contract/problems";
import type { ToolResult } from "../journal.ts";
import type { Action } from "./action.ts";
import { isFailure } from "./results.ts";

/** What the journal keeps of a handler's plain result. Throws if the result is not fit to keep. */
export function resultOf(action: Action, returned: unknown, withValue: boolean): ToolResult {
  const failed = isFailure(returned);
  const checked = action.returns && !failed ? conforming(action.returns, returned) : returned;
  if (typeof checked === "string" && !action.format && !withValue) return { text: checked };
  const json = JSON.stringify(checked) as string | undefined;
  const result: ToolResult = { text: typeof checked === "string" ? checked : (json ?? "Done.") };
  if (failed) result.is_error = true;
  else if (action.format) {
    result.text = String(action.format(checked));
    result.details = JSON.parse(json ?? "null");
  }
  // Parsed again, so that a live run sees just what a replay will.
  if (withValue) result.value = JSON.parse(json ?? "null");
  return result;
}

function conforming(schema: NonNullable<Action["returns"]>, returned: unknown): unknown {
  const parsed = schema.safeParse(returned);
  if (!parsed.success) throw new Error(`it does not match "returns" (${describeIssues(parsed.error.issues)})`);
  return parsed.data;
}

/** A `reply` or `failure` as the data that a workflow can route on. */
export function valueOfVerdict({ text, details, is_error }: ToolResult): Json {
  const value: Json = is_error ? { success: false, error: text } : { success: true, text };
  return details === undefined ? value : { ...value, details };
}

/** Adds the id of the skill that this result loaded, if it did. */
export function noteSkill(loaded: Set<string>, { details }: ToolResult): void {
  if (isJsonObject(details) && details.skillLoad === true && typeof details.skillId === "string")
    loaded.add(details.skillId);
}

/** Never ends on half of a surrogate pair. */
export const startOf = (text: string, length: number): string => text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

export function withinLimit(text: string): string {
  const limit = LIMITS.toolTextCharacters;
  if (text.length <= limit) return text;
  const kept = startOf(text, limit);
  return `${kept}\n[Cut: these are the first ${kept.length} of ${text.length} characters.]`;
}
