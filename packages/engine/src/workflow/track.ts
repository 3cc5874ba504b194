import { isJsonObject, type Json, type JsonObject } from "@taskherd/contract/json";
import type { TaskError } from "@taskherd/contract/tasks";
import type { Answer, Ending, Entry } from "../journal.ts";
import type { Effect } from "../program.ts";
import { LLM_CALL, type Output, PARALLEL_RESULTS, type Step } from "./definition.ts";
import type { Scope } from "./expression.ts";
import { llmRequest } from "./llm.ts";
import type { Line } from "./threads.ts";
import { sealed, WorkflowError } from "./values.ts";

declare module "../journal.ts" {
  interface EntryData {
    /** A node that called nothing has run. */
    "node.passed": { key: string; node: string };
    /** A template or a route failed. A failed call has its own entry. */
    "node.failed": { key: string; node: string; error: string };
  }
}

const MAX_STATE_BYTES = 64 * 2 ** 20;

/** What all tracks of a run share. */
export interface Shared {
  variables: JsonObject;
  /** Hands out a key that the run has not used: `base`, then `base`, the mark and a count. */
  keyFor(base: string, mark: "@" | "#"): string;
}

/** One execution of a node, or of one item of it. */
export interface Visit {
  node: string;
  key: string;
  /** How messages name it. */
  label: string;
}

/** A state and the calls that change it: the run's own, or a branch's. States are replaced, never changed. */
export class Track {
  state: JsonObject = {};
  /** Nodes begun on the way here. */
  steps = 0;
  /** For an item of a fan-out: what it has set. */
  changes: JsonObject | undefined;
  /** Set by `finish`, which ends this track and cuts off no other. */
  finished: Extract<Ending, { status: "completed" }> | undefined;
  readonly #shared: Shared;
  #locals: JsonObject = {};

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  branch(locals?: JsonObject): Track {
    const track = new Track(this.#shared);
    track.steps = this.steps;
    track.state = locals ? Object.freeze({ ...this.state, ...locals }) : this.state;
    track.changes = locals;
    track.#locals = locals ?? {};
    return track;
  }

  scope(extra: JsonObject = {}): Scope {
    const { state } = this;
    const names = { state, variables: this.#shared.variables, [PARALLEL_RESULTS]: state[PARALLEL_RESULTS] ?? null };
    return new Map(Object.entries({ ...names, ...this.#locals, ...extra }));
  }

  *merge(at: Visit, updates: JsonObject): Line {
    this.state = yield* this.attempt(at, () => sealed({ ...this.state, ...updates }, MAX_STATE_BYTES, "the state"));
    if (this.changes) this.changes = { ...this.changes, ...updates };
  }

  *store(at: Visit, result: Json, output: Output | undefined): Line {
    if (typeof output === "string") yield* this.merge(at, { [output]: result });
    else if (output) {
      yield* this.merge(at, yield* this.attempt(at, () => output.render(this.scope({ result })) as JsonObject));
    } else if (result !== null) yield* this.merge(at, isJsonObject(result) ? result : { result });
  }

  /** Runs the steps in order. `output` takes the last one's result. */
  *perform(at: Visit, steps: Step[], output?: Output): Line {
    for (const [index, step] of steps.entries()) {
      const here =
        steps.length > 1 ? { ...at, key: `${at.key}/${index + 1}`, label: `${at.label}, step ${index + 1}` } : at;
      const result = yield* this.#call(here, step);
      if (this.finished) return;
      if (result === undefined) continue;
      const outputs = [step.output, index === steps.length - 1 ? output : undefined].filter(Boolean);
      for (const target of outputs.length > 0 ? outputs : [undefined]) yield* this.store(here, result, target);
    }
  }

  /** Gives what `compute` gives, or fails the line with its fault. */
  *attempt<T>(at: Visit, compute: () => T): Line<T> {
    for (;;) {
      try {
        return compute();
      } catch (error) {
        if (!(error instanceof WorkflowError)) throw error;
        const key = this.#shared.keyFor(`${at.key}/failed`, "#");
        yield* this.record({ type: "node.failed", data: { key, node: at.node, error: error.message } });
        yield failure(at, error.message);
      }
    }
  }

  *record(entry: Extract<Entry, { type: `node.${string}` }>): Line {
    yield* this.#await({ key: entry.data.key, do: "record", entry });
  }

  /** Waits for a person, and merges the state that they send. Silence is never taken for consent. */
  *pause(at: Visit, moment: "before" | "after" | "unknown", question: string, tool?: string): Line<Answer> {
    for (;;) {
      const key = this.#shared.keyFor(`${at.key}/${moment}`, "#");
      const ask = { kind: "interrupt", question, ...(tool && { tool }) } as const;
      const on = { kind: "person", ask, ...(moment === "unknown" && { choose: true as const }) } as const;
      const answer = (yield* this.#await({ key, do: "wait", on })).data as Answer;
      if (answer.timed_out) yield failure(at, `nobody resumed the run in time. It had paused with: ${question}`);
      else if (moment !== "unknown" || answer.action) {
        if (answer.state) yield* this.merge(at, answer.state);
        return answer;
      }
    }
  }

  *#await(effect: Effect): Line<Entry> {
    return (yield { effect, step: this.steps }) as Entry;
  }

  /** The call's result, or undefined if it has none: a person chose to skip it, or it finished the track. */
  *#call(at: Visit, step: Step): Line<Json | undefined> {
    for (let retries = 0; ; retries++) {
      const key = retries > 0 ? `${at.key}#${retries}` : at.key;
      const { type, data } = yield* this.#await(yield* this.attempt(at, () => this.#effectOf(key, step)));
      if (type === "model.replied") {
        if (data.cut !== "refusal") return { content: data.text, usage: data.usage, truncated: data.cut === "length" };
        yield failure(at, `the model refused. ${data.text}`.trim(), "provider_error");
      }
      if (type === "model.failed") yield failure(at, data.error.message, data.code ?? "provider_error");
      if (type !== "tool.finished") continue;
      if (data.unknown) {
        const question =
          `The outcome of ${at.label} is unknown: its call to ${step.uses} was cut off and may have taken effect. ` +
          'Check, then resume with the action "retry" or "skip".';
        if ((yield* this.pause(at, "unknown", question, step.uses)).action === "skip") return undefined;
      } else if (data.ending?.status === "failed") yield failure(at, data.ending.error.message);
      else if (data.ending) {
        this.finished = data.ending;
        return undefined;
      } else if (data.value !== undefined) return data.value;
      else if (data.is_error) yield failure(at, `${step.uses} failed: ${data.text}`);
      else return data.text;
    }
  }

  #effectOf(key: string, { uses, args }: Step): Effect {
    if (uses === LLM_CALL) return { key, do: "model", request: llmRequest(args.render(this.scope())) };
    const render = (secrets = {}): JsonObject => args.render(this.scope({ secrets: { ...secrets } })) as JsonObject;
    return { key, do: "action", name: uses, args: args.used.has("secrets") ? render : render(), state: this.state };
  }
}

function failure({ label }: Visit, message: string, code: TaskError["code"] = "workflow_error"): { error: TaskError } {
  return { error: { code, message: `In ${label}: ${message}` } };
}
