import type { JsonObject } from "@taskherd/contract/json";
import type { Task, TaskEvent, Usage } from "@taskherd/contract/tasks";
import { answerText, type Call, type Data, errorText, NOTES, TOLD_TO_MODEL, UNSHOWN, waitLabel } from "./events.ts";

/** One bar of a waterfall. Times are in milliseconds. */
export interface Step {
  id: string;
  kind: "queue" | "model" | "tool" | "wait" | "note";
  label: string;
  start: number;
  /** Absent while it is under way. */
  end?: number;
  failed?: boolean;
  worker?: string;
  /** Its place in a workflow. */
  node?: string;
  text?: string;
  reasoning?: string;
  input?: JsonObject;
  details?: unknown;
  calls?: Call[];
  usage?: Usage;
  /** For an agent's model call: the results and messages that came since its last reply. */
  news?: Step[];
}

const QUEUE = "queue";
const SUSPENDED = "suspended";

/** Folds a task's events, stored and live, into steps. Each event costs the same however long the task is. */
export class Timeline {
  steps: Step[] = [];
  /** The stored events. */
  readonly events: TaskEvent[] = [];
  /** Steps under way, by the key of their effect. */
  readonly #open = new Map<string, Step>();
  /** Calls that the model asked for and that have no result yet. */
  readonly #due = new Map<string, Call>();
  readonly #settled = new Set<string>();
  readonly #isWorkflow: boolean;
  #news: Step[] = [];
  #worker: string | undefined;
  #latest: number;

  constructor({ created_at, kind }: Pick<Task, "created_at" | "kind">) {
    this.#isWorkflow = kind === "workflow";
    this.#latest = Date.parse(created_at);
    this.#begin(QUEUE, { kind: "queue", label: "Queued", start: this.#latest });
  }

  /** The steps, and for a running task that has announced none, the one that it must be at. */
  shown(running: boolean): Step[] {
    if (!running || this.#open.size > 0) return this.steps;
    const [call] = this.#due.values();
    const kind = call ? "tool" : "model";
    return [
      ...this.steps,
      {
        id: String(this.steps.length),
        kind,
        label: call?.name ?? "Working",
        input: call?.arguments,
        start: this.#latest,
      },
    ];
  }

  add(event: TaskEvent): void {
    const data = event.data as unknown as Data;
    const at = Date.parse(event.at);
    if (event.seq === undefined) {
      if (!this.#settled.has(data.key)) this.#addLive(event.type, data, at);
      return;
    }
    this.events.push(event);
    this.#addStored(event.type, data, at);
    if (NOTES[event.type] || !(UNSHOWN.test(event.type) || "ms" in data)) {
      const text = data.reason ?? data.message ?? data.text ?? errorText(data);
      const label = NOTES[event.type] ?? event.type;
      const note = this.#push({
        kind: "note",
        label,
        start: at,
        end: at,
        text,
        failed: Boolean(data.error),
        details: text ? undefined : data,
      });
      if (TOLD_TO_MODEL.has(event.type)) this.#news.push(note);
    }
    this.#latest = at;
  }

  #addLive(type: string, data: Data, at: number): void {
    if (type === "model.delta") {
      const step =
        this.#open.get(data.key) ?? this.#begin(data.key, { kind: "model", label: "Replying", start: this.#latest });
      step[data.kind] = (step[data.kind] ?? "") + data.text;
    } else if (type === "tool.started" && !this.#open.has(data.key)) {
      this.#begin(data.key, {
        kind: "tool",
        label: data.name,
        start: at,
        input: this.#due.get(data.key)?.arguments ?? data.arguments,
      });
    } else if (type === "tool.progress") {
      const call = this.#due.get(data.key);
      const step =
        this.#open.get(data.key) ??
        this.#begin(data.key, {
          kind: "tool",
          label: call?.name ?? "Tool",
          input: call?.arguments,
          start: this.#latest,
        });
      step.details = data.data;
    }
  }

  #addStored(type: string, data: Data, at: number): void {
    const { key } = data;
    const waitKey = `wait ${key}`;
    const span = { start: at - data.ms, end: at, node: this.#isWorkflow ? key : undefined };
    switch (type) {
      case "task.started":
      case "task.continued":
      case "task.recovered": {
        const wasIdle = type === "task.continued" && this.#open.size === 0;
        if (wasIdle) this.#push({ kind: "queue", label: "Queued", start: this.#latest, end: at });
        this.#worker = data.worker_id;
        for (const open of this.#open.keys()) if (!open.startsWith("wait ")) this.#end(open, { end: at });
        break;
      }
      case "task.forked":
        // What came before belongs to the earlier task, on another stretch of time.
        this.steps = [];
        this.#open.clear();
        this.#settled.clear();
        this.#begin(QUEUE, { kind: "queue", label: "Queued", start: at });
        break;
      case "model.replied": {
        const { model: label, text, reasoning, calls, usage } = data;
        const news = data.aside || this.#isWorkflow ? undefined : this.#news.splice(0);
        this.#settle(key, { kind: "model", label, text, reasoning, calls, usage, news, ...span });
        if (!data.aside) this.#due.clear();
        for (const [index, call] of (calls ?? []).entries()) this.#due.set(`${key}/call${index + 1}`, call);
        break;
      }
      case "model.retried":
      case "model.failed":
        this.#settle(key, {
          kind: "model",
          label: data.model,
          text: errorText(data),
          reasoning: undefined,
          failed: true,
          ...span,
        });
        if (type === "model.retried") this.#settled.delete(key);
        break;
      case "tool.finished": {
        const input = this.#due.get(key)?.arguments ?? this.#open.get(key)?.input;
        this.#end(waitKey, { end: at });
        const result = this.#settle(key, {
          kind: "tool",
          label: data.name,
          input,
          text: data.text,
          details: data.details,
          failed: data.is_error,
          ...span,
        });
        this.#due.delete(key);
        this.#news.push(result);
        break;
      }
      case "wait.began": {
        const { ask, detail } = data.on;
        const wait = {
          kind: "wait",
          label: waitLabel(data.on),
          start: at,
          text: ask?.question ?? detail,
          input: ask?.arguments,
        } as const;
        // A call that turns into a wait is one step, not two.
        this.#open.set(waitKey, Object.assign(this.#open.get(key) ?? this.#push(wait), wait));
        this.#open.delete(key);
        break;
      }
      case "task.waiting":
        if (this.#open.size === 0)
          this.#begin(SUSPENDED, {
            kind: "wait",
            label: waitLabel(data.waiting_on),
            text: data.waiting_on.detail,
            start: at,
          });
        break;
      case "task.resumed":
        // Whoever approves a call may change it.
        if (data.arguments) this.#due.set(key, { name: this.#due.get(key)?.name ?? "Tool", arguments: data.arguments });
        this.#end(waitKey, { end: at, details: answerText(data) });
        break;
      case "wait.ended":
        this.#end(waitKey, { end: at });
        break;
      case "task.completed":
      case "task.failed":
      case "task.cancelled":
        for (const open of this.#open.keys()) this.#end(open, { end: at });
    }
  }

  #push(fields: Omit<Step, "id">): Step {
    const step = { id: String(this.steps.length), worker: this.#worker, ...fields };
    this.steps.push(step);
    return step;
  }

  #begin(key: string, fields: Omit<Step, "id">): Step {
    const step = this.#push(fields);
    this.#open.set(key, step);
    return step;
  }

  #end(key: string, fields: Partial<Step>): void {
    Object.assign(this.#open.get(key) ?? {}, fields);
    this.#open.delete(key);
  }

  #settle(key: string, fields: Omit<Step, "id">): Step {
    const step = this.#open.get(key) ?? this.#push(fields);
    this.#end(key, fields);
    this.#settled.add(key);
    return step;
  }
}
