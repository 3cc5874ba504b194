import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "@taskherd/contract/json";
import type { Action, ActionContext } from "./action.ts";

const FIRST_BACKOFF_MS = 100;
const LONGEST_BACKOFF_MS = 10_000;

export class TimedOut extends Error {}

/** Runs the handler under the action's `timeoutMs` and `retry`. Afterwards `ctx.memory` is that of the last try. */
export async function attempt(action: Action, args: unknown, ctx: ActionContext): Promise<unknown> {
  const memory = ctx.memory;
  for (let tries = 0; ; tries++) {
    // A try that failed, or that is still running past its time, must not touch what the next one sees.
    const own = { ...ctx, memory: structuredClone<JsonObject>(memory) };
    try {
      const result = await (action.timeoutMs ? within(action.timeoutMs, action, args, own) : action.handler(args, own));
      ctx.memory = own.memory;
      return result;
    } catch (error) {
      if (tries >= (action.retry ?? 0) || ctx.abortSignal.aborted) throw error;
      const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** tries, LONGEST_BACKOFF_MS);
      await sleep(backoff * (0.5 + Math.random() / 2), undefined, { signal: ctx.abortSignal });
    }
  }
}

function within(ms: number, action: Action, args: unknown, ctx: ActionContext): Promise<unknown> {
  const deadline = new AbortController();
  ctx.abortSignal = AbortSignal.any([ctx.abortSignal, deadline.signal]);
  let timer: NodeJS.Timeout;
  return new Promise((resolve, reject) => {
    timer = setTimeout(() => {
      const error = new TimedOut(`${action.name} timed out after ${ms} ms.`);
      reject(error);
      deadline.abort(error);
    }, ms);
    Promise.resolve(action.handler(args, ctx)).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}
