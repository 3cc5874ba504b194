import type { Ending, EntryData } from "../../journal.ts";
import type { Effect } from "../../program.ts";
import { failed } from "../answer.ts";
import type { AgentEnv } from "../env.ts";
import type { AgentState } from "../state.ts";
import { shorten } from "../text.ts";
import type { OpenCall, Turn } from "../turn.ts";
import { judgeRequest, loopReason } from "./judge.ts";
import { type Finding, findLoop, THRESHOLDS } from "./rules.ts";
import { isStale, type Step, stepOf } from "./step.ts";

declare module "../../journal.ts" {
  interface EntryData {
    "loop.warned": { key: string; method: Method } & Omit<Finding, "stop">;
  }
}

type Method = "systematic" | "smart";

const REMEMBERED_CALLS = 50;
/** Useful calls in a row after which a warning has been heeded, so that the next loop gets its own. */
const HEEDED_AFTER = 3;
const QUOTED_TOKENS = 50;

/** Watches a task's calls. It warns first, and stops a task that goes on regardless. */
export class LoopGuard {
  #steps: Step[] = [];
  #usefulInARow = 0;
  /** Undefined while no warning stands. */
  #callsSinceWarning: number | undefined;
  #judge: { callsSince: number; warned: boolean; reason?: string } = { callsSince: 0, warned: false };

  saw({ calls, modelMs }: Turn): void {
    for (const open of calls) {
      if (open.said || waited(open, modelMs)) this.forget();
      else this.#add(open);
    }
  }

  /** Time has passed or a person has spoken, so an old call may be worth making again. */
  forget(): void {
    this.#steps = [];
    this.#callsSinceWarning = undefined;
    this.#judge = { callsSince: 0, warned: false };
  }

  /** Returns the words for the model. */
  warned({ method, reason }: EntryData["loop.warned"]): string {
    if (method === "smart") this.#judge = { callsSince: 0, warned: true };
    else this.#callsSinceWarning = 0;
    return `Warning: you seem to be in a loop: ${reason}. If it goes on, the task will be stopped. Try something different, or end the task and say what blocks you. If you are waiting for something, sleep between checks.`;
  }

  heard(key: string, text: string): void {
    if (!key.endsWith("/judge")) return;
    const reason = loopReason(text);
    this.#judge = { callsSince: 0, warned: this.#judge.warned && reason !== undefined, reason };
  }

  /** What must happen before the next model call, if anything. */
  check({ spec, turns }: AgentState, env: AgentEnv): Effect[] | Ending | undefined {
    const settings = env.loopDetection();
    if (!settings.enabled || spec.loop_detection === false) return undefined;
    const key = `turn${turns}`;

    const finding = findLoop(this.#steps, settings.maxConsecutiveFailures, THRESHOLDS);
    if (finding) {
      if (this.#callsSinceWarning === undefined) return [warning(key, "systematic", finding)];
      if (finding.stop && this.#callsSinceWarning >= THRESHOLDS.grace) return this.#stop("systematic", finding.reason);
    }

    if (settings.method !== "smart" || !settings.smartProvider) return undefined;
    const { reason, warned, callsSince } = this.#judge;
    if (reason) return warned ? this.#stop("smart", reason) : [warning(key, "smart", { rule: "judge", reason })];
    if (callsSince < settings.smartCheckInterval) return undefined;
    const request = judgeRequest(spec.prompt ?? "", this.#steps, settings.smartProvider);
    return [{ key: `${key}/judge`, do: "model", request }];
  }

  #add({ call, result }: OpenCall): void {
    // A wrong output has its own count of tries.
    if (!result || (result.details as { outputMismatch?: string } | null)?.outputMismatch) return;
    const step = stepOf(call, result, this.#steps);
    if (this.#steps.push(step) > REMEMBERED_CALLS) this.#steps.shift();

    this.#judge.callsSince++;
    this.#usefulInARow = isStale(step) ? 0 : this.#usefulInARow + 1;
    if (this.#usefulInARow >= HEEDED_AFTER) this.#callsSinceWarning = undefined;
    else if (this.#callsSinceWarning !== undefined) this.#callsSinceWarning++;
  }

  #stop(method: Method, reason: string): Ending {
    const last = JSON.stringify(shorten(this.#steps.at(-1)?.text ?? "", QUOTED_TOKENS));
    return failed("loop_detected", `Loop detected (${method}), after a warning: ${reason}. The last result: ${last}`);
  }
}

function warning(turn: string, method: Method, { rule, reason }: Omit<Finding, "stop">): Effect {
  const key = `${turn}/warn-${method}`;
  return { key, do: "record", entry: { type: "loop.warned", data: { key, method, rule, reason } } };
}

const SAYS_IT_WAITS = /(?<![a-z])(?:sleep|wait|poll)/i;
const WAIT_MS = { declared: 100, undeclared: 1000, perModelMs: 3 };

/** Whether a call mostly let time pass. A slow failure is no wait unless the call says that it sleeps. */
function waited({ call, result, suspended }: OpenCall, modelMs: number): boolean {
  if (suspended) return true;
  if (!result || result.ms < WAIT_MS.declared) return false;
  if (!result.is_error && result.ms >= Math.max(WAIT_MS.undeclared, modelMs * WAIT_MS.perModelMs)) return true;
  return SAYS_IT_WAITS.test(`${call.name} ${typeof call.arguments.command === "string" ? call.arguments.command : ""}`);
}
