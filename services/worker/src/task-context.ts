import type { JsonObject } from "@taskherd/contract/json";
import {
  createMemory,
  passMemoryOn,
  readMemory,
  saveMemory,
  takeMemory,
  waitForMemory,
} from "@taskherd/core/contexts/memory";
import { transact } from "@taskherd/core/core";
import { throughOutages } from "@taskherd/core/tasks/commit";
import type { RunContext } from "@taskherd/engine/actions/action";
import { type Context, instanceOf, instructionsOf } from "@taskherd/engine/actions/context";
import { messageOf } from "@taskherd/engine/errors";
import type { Entry } from "@taskherd/engine/journal";
import type { ActionEffect, ModelEffect } from "@taskherd/engine/program";
import { storable } from "@taskherd/engine/storable";
import type { Claim } from "./claim.ts";
import { seal } from "./seal.ts";

/** The context's own code threw: its schema, `key`, `create` or `instructions`. */
class ContextFault extends Error {}

type Step = (run: RunContext) => Promise<Entry | undefined>;

/** A claimed task's share in its context: the memory that its steps see, and its turns at changing it. */
export class TaskContext {
  /** As of the latest model call. */
  instructions: string | undefined;
  readonly #claim: Claim;
  readonly #context: Context;
  #opened: Promise<void> | undefined;
  /** The key belongs to the task, so its overlapping calls take turns among themselves. */
  #line: Promise<unknown> = Promise.resolve();
  #inLine = 0;

  constructor(claim: Claim, context: Context) {
    this.#claim = claim;
    this.#context = context;
  }

  /** Performs the effect's step with the memory as it is now. */
  async perform(effect: ModelEffect | ActionEffect, step: Step): Promise<Entry | undefined> {
    const { run } = this.#claim;
    try {
      this.#opened ??= this.#open();
      await this.#opened;
      if (effect.do === "action" && this.#mayWrite(effect)) return await this.#inTurn(effect, step);
      run.memory = (await this.#read()) ?? {};
      if (effect.do === "model") this.instructions = await this.#own(() => instructionsOf(this.#context, run));
    } catch (error) {
      if (error instanceof ContextFault) return failureOf(effect, error.message);
      throw error;
    }
    return step({ ...run });
  }

  async #open(): Promise<void> {
    const { core, task, run, signal } = this.#claim;
    const { id, args, firstMemory } = await this.#own(() => instanceOf(this.#context, task.spec.context?.args));
    Object.assign(run, { id: storable(id), args });
    if (await this.#read()) return;
    const memory = await this.#own(firstMemory);
    await throughOutages(() => createMemory(core, task.user_id, run.id, memory), signal);
  }

  #read(): Promise<JsonObject | undefined> {
    const { core, run, signal } = this.#claim;
    return throughOutages(() => readMemory(core, run.userId, run.id), signal);
  }

  #mayWrite({ name }: ActionEffect): boolean {
    const action = this.#claim.toolset().find(name);
    return action !== undefined && action.writesMemory !== false;
  }

  #inTurn(effect: ActionEffect, step: Step): Promise<Entry | undefined> {
    this.#inLine++;
    const result = this.#line.then(() => this.#withKey(effect, step).finally(() => this.#inLine--));
    this.#line = result;
    return result;
  }

  async #withKey({ key }: ActionEffect, step: Step): Promise<Entry | undefined> {
    const claim = this.#claim;
    const { core, task, signal } = claim;
    const { id } = claim.run;
    // Letting the task go frees the key, so no path that gives no entry has to.
    if (claim.modelSignal.aborted) return undefined;
    const memory = await throughOutages(() => transact(core, (tx) => takeMemory(tx, task, id)), signal);
    if (!memory) return { type: "wait.began", data: { key, on: waitForMemory(id) } };
    const run = { ...claim.run, memory };
    const entry = await step(run);
    if (!entry) return undefined;
    return claim.commitWith(async (tx) => {
      if (run.memory !== memory)
        await saveMemory(tx, task, id, seal({ data: { memory: run.memory } }, run.secrets).data.memory);
      if (this.#inLine === 1) await passMemoryOn(tx, task, id);
      return entry;
    });
  }

  async #own<T>(code: () => T | Promise<T>): Promise<T> {
    try {
      return await code();
    } catch (error) {
      throw new ContextFault(`The context "${this.#context.type}" failed: ${messageOf(error)}`);
    }
  }
}

function failureOf(effect: ModelEffect | ActionEffect, message: string): Entry {
  const { key } = effect;
  return effect.do === "action"
    ? { type: "tool.finished", data: { key, name: effect.name, ms: 0, text: message, is_error: true } }
    : {
        type: "model.failed",
        data: { key, model: "", ms: 0, error: { kind: "fatal", message }, code: "agent_failed" },
      };
}
