import type { Json } from "@taskherd/contract/json";
import type { Ending, ToolResult, Wait } from "../journal.ts";

// A registered symbol, so that it holds when a module brings its own copy of taskherd.
const VERDICT: unique symbol = Symbol.for("taskherd.verdict");

/** What a handler returns to say more than a plain value can. */
export interface Verdict {
  [VERDICT]: ToolResult | { wait: Wait };
}

export const verdictOf = (value: unknown): Verdict[typeof VERDICT] | undefined => (value as Verdict | null)?.[VERDICT];

/** `text` is for the model; `details` is kept for clients. */
export const reply = (text: string, details?: Json): Verdict => ({ [VERDICT]: { text, details } });

export const failure = (text: string, details?: Json): Verdict => ({ [VERDICT]: { text, details, is_error: true } });

/** Suspends the task. When the wait is over the handler is called again, with `ctx.resumed`. */
export const suspend = (wait: Wait): Verdict => ({ [VERDICT]: { wait } });

export const conclude = (text: string, ending: Ending): Verdict => ({ [VERDICT]: { text, ending } });

/** For a call that was cut off after it may have taken effect. */
export const outcomeUnknown = (cause: string): Verdict => ({
  [VERDICT]: {
    text: `${cause} Its outcome is unknown: it may have taken effect. Check what happened before you try it again.`,
    is_error: true,
    unknown: true,
  },
});

export const isFailure = (returned: unknown): boolean =>
  (returned as { success?: unknown } | null)?.success === false ||
  (verdictOf(returned) as ToolResult | undefined)?.is_error === true;
