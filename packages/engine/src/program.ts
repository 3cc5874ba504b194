import type { JsonObject } from "@taskherd/contract/json";
import type { Ending, Entry, TaskSpec, Wait } from "./journal.ts";
import type { ModelRequest } from "./model.ts";

/** A key names one effect for the task's whole life. It is the root of `ctx.idempotencyKey`. */
export type Effect = ModelEffect | ActionEffect | { key: string; do: "record"; entry: Entry } | WaitEffect;

export interface ModelEffect {
  key: string;
  do: "model";
  request: ModelRequest;
}

export interface ActionEffect {
  key: string;
  do: "action";
  name: string;
  /** A function is called with the owner's secrets just before the action, so that they reach no state. */
  args: JsonObject | ((secrets: Readonly<Record<string, string>>) => JsonObject);
  /** The id under which the model knows the call. */
  callId?: string;
  /** For a call that a fork makes again: the task that first made it, whose idempotency key it keeps. */
  beganIn?: string;
  /** A workflow's state. With it, the result carries the handler's own `value`. */
  state?: JsonObject;
  /** Characters of result text that the model has room for. The host moves the rest to a file. */
  room?: number;
}

export interface WaitEffect {
  key: string;
  do: "wait";
  on: Wait;
}

/**
 * A pure fold of the journal. An effect stays due until an entry settles it, and the runner hides the waits,
 * approvals and retries on the way there.
 */
export interface Program<S> {
  init(spec: TaskSpec): S;
  /** May change `state` in place, so that a step costs the same however many came before. */
  apply(state: S, entry: Entry): S;
  /** Everything that is due, including what is in flight. */
  next(state: S): Effect[] | Ending;
  /** The kinds of entry that this program adds to `EntryData`. */
  readonly records: readonly string[];
}

export interface Host {
  /**
   * Resolves with an entry that carries the effect's key, or with nothing if the effect did not start.
   * `earlier` holds the waits, answers and failed tries of this effect.
   */
  perform(effect: ModelEffect | ActionEffect, earlier: readonly Entry[]): Promise<Entry | undefined>;
  repeatable(effect: ActionEffect): boolean;
  /**
   * Stores the entries, and ends the claim as `then` says unless the inbox holds news. Returns the inbox,
   * whose entries go into the next commit.
   */
  commit(entries: Entry[], then?: Outcome): Promise<Entry[]>;
}

/** How a claim ends: with the task, with a suspension, or by handing the task back. */
export type Outcome = Ending | { status: "suspended"; waits: WaitEffect[] } | { status: "released"; reason: string };
