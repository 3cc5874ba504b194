import type { Json } from "@taskherd/contract/json";
import { type Action, isRepeatable, type RunContext } from "../actions/action.ts";
import { invokeAction } from "../actions/invoke.ts";
import type { Answer, Entry, TaskSpec } from "../journal.ts";
import { type ModelFailure, type ModelReply, type ModelRequest, wireName } from "../model.ts";
import type { ActionEffect, Host, ModelEffect, Outcome, Program, WaitEffect } from "../program.ts";
import { Progress } from "../progress.ts";
import { Runner } from "../runner.ts";

/** A text, parts of a reply, or a failure after which no further try is made. */
export type ScriptedReply = string | Partial<ModelReply> | { error: ModelFailure };

export interface MemoryHostOptions<S> {
  program: Program<S>;
  spec: Partial<TaskSpec>;
  /** A list, or a function that finds an action by the name in a call. */
  actions?: readonly Action[] | ((name: string, run: RunContext) => Action | undefined);
  model?(request: ModelRequest, key: string): ScriptedReply | Promise<ScriptedReply>;
  /** Entries to go on from. */
  journal?: readonly Entry[];
  run?: Partial<RunContext>;
}

const WORKER = { worker_id: "memory" };
const RELEASES = new Set<string>(["task.paused", "task.waiting", "task.released", "task.forked"]);
const asStored = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** Runs one task with no database. Every `run()` is a claim that replays the journal, as a worker's would. */
export class MemoryHost<S> implements Host {
  readonly journal: Entry[];
  readonly requests: ModelRequest[] = [];
  readonly progress: Json[] = [];
  readonly context: RunContext;
  /** What the task waits for, while it is suspended. */
  waits: WaitEffect[] = [];
  readonly #options: MemoryHostOptions<S>;
  readonly #signal = new AbortController().signal;
  #inbox: Entry[] = [];
  #memoryFree: Promise<unknown> = Promise.resolve();

  constructor(options: MemoryHostOptions<S>) {
    this.#options = options;
    this.journal = asStored([...(options.journal ?? [])]);
    const spec = { max_steps: 500, max_duration_seconds: 3600, ...options.spec };
    const { taskId = "task", userId = "user" } = options.run ?? {};
    const kind = spec.workflow ? "workflow" : "agent";
    const task = { id: taskId, userId, kind, spec, sessionId: null, skills: new Set<string>() } as const;
    const metadata = spec.metadata ?? {};
    this.context = { taskId, userId, metadata, secrets: {}, task, id: "", args: {}, memory: {}, ...options.run };
  }

  /** Runs until the task ends or suspends. */
  run(): Promise<Outcome> {
    const progress = new Progress(this.#options.program, this.context.task.spec, asStored(this.journal));
    return new Runner(progress, this).run([this.#claim(), ...this.#inbox.splice(0)]);
  }

  /** Answers the wait for a person (the first, or the one with `key`) and runs on. */
  answer(answer: Answer, key = this.waits.find((wait) => wait.on.kind === "person")?.key): Promise<Outcome> {
    if (key === undefined) throw new Error("The task is not waiting for a person");
    this.send({ type: "task.resumed", data: { key, ...answer } });
    return this.run();
  }

  /** Ends every wait but those for a person or for children, as if its time had come, and runs on. */
  wake(): Promise<Outcome> {
    for (const { key, on } of this.waits) {
      if (on.kind !== "person" && on.kind !== "children") this.send({ type: "wait.ended", data: { key } });
    }
    return this.run();
  }

  /** Puts an entry, such as `task.steered` or `child.ended`, in the inbox. */
  send(entry: Entry): void {
    this.#inbox.push(entry);
  }

  /** The task as a crash after its first `length` entries would leave it. */
  cut(length: number): MemoryHost<S> {
    return new MemoryHost({ ...this.#options, journal: this.journal.slice(0, length) });
  }

  perform(effect: ModelEffect | ActionEffect, earlier: readonly Entry[]): Promise<Entry> {
    if (effect.do === "model") return this.#askModel(effect);
    const invoke = (): Promise<Entry> => {
      const progress = (data: Json): void => void this.progress.push(data);
      const action = this.#find(effect.name);
      return invokeAction({ action, effect, earlier, run: this.context, signal: this.#signal, progress });
    };
    if (!this.context.id) return invoke();
    const done = this.#memoryFree.then(invoke);
    this.#memoryFree = done;
    return done;
  }

  repeatable(effect: ActionEffect): boolean {
    return isRepeatable(this.#find(effect.name));
  }

  async commit(entries: Entry[], then?: Outcome): Promise<Entry[]> {
    for (const entry of entries) this.journal.push(asStored(entry));
    if (this.#inbox.length > 0) return this.#inbox.splice(0);
    if (then) {
      this.waits = then.status === "suspended" ? then.waits : [];
      this.journal.push(asStored(entryOf(then)));
    }
    return [];
  }

  #claim(): Entry {
    const last = this.journal.at(-1);
    if (!last) return { type: "task.started", data: WORKER };
    if (RELEASES.has(last.type)) return { type: "task.continued", data: WORKER };
    return { type: "task.recovered", data: { ...WORKER, reason: "the journal was cut" } };
  }

  #find(name: string): Action | undefined {
    const { actions = [] } = this.#options;
    if (typeof actions === "function") return actions(name, this.context);
    return actions.find((action) => wireName(action.name) === wireName(name));
  }

  async #askModel({ key, request }: ModelEffect): Promise<Entry> {
    if (!this.#options.model) throw new Error("The task called a model, but none is scripted");
    // A program may go on appending to its list of messages.
    const sent = { ...request, messages: [...request.messages] };
    this.requests.push(sent);
    const scripted = await this.#options.model(sent, key);
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    const base = { key, model: "scripted", ms: 0 };
    if ("error" in reply) return { type: "model.failed", data: { ...base, error: reply.error } };
    const usage = { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: null };
    const aside = request.aside && { aside: true as const };
    return { type: "model.replied", data: { ...base, ...aside, text: "", calls: [], usage, ...reply } };
  }
}

function entryOf(outcome: Outcome): Entry {
  if (outcome.status !== "suspended") {
    const { status, ...data } = outcome;
    return { type: `task.${status}`, data } as Entry;
  }
  for (const { key, on } of outcome.waits) {
    if (on.kind === "person") return { type: "task.paused", data: { pending: { id: key, ...on.ask } } };
  }
  const on = outcome.waits[0]?.on;
  const waiting_on = on && "detail" in on ? on : ({ kind: "children", detail: "its children" } as const);
  return { type: "task.waiting", data: { waiting_on } };
}
