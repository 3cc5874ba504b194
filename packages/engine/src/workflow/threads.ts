import type { TaskError } from "@taskherd/contract/tasks";
import type { Entry } from "../journal.ts";
import type { Effect } from "../program.ts";

/** Branches that run beside each other, `width` at a time. */
export interface Branches {
  count: number;
  width: number;
  /** A failed branch is kept for a retry, and fails the whole once those that started have ended. */
  failFast: boolean;
  open(index: number): Branch;
}

export interface Branch {
  line: Line;
  close(error?: TaskError): void;
}

/**
 * What a line of work stops for. It goes on with the entry that settles an effect, when all its branches have
 * ended, or, after a failure, when the task is retried.
 */
export type Stop = { effect: Effect; step: number } | { branches: Branches } | { error: TaskError };
export type Line<Result = void> = Generator<Stop, Result, Entry | undefined>;

interface Group extends Branches {
  parent: Thread;
  opened: number;
  running: number;
  failed: Thread[];
}

interface Thread extends Branch {
  group?: Group;
  error?: TaskError;
}

/** Past this many in all, each group runs one branch at a time, so that nested fan-outs cannot multiply in memory. */
const MAX_RUNNING = 2000;

/** Drives a workflow's lines of work from journal entries alone, so that a replay takes the same path. */
export class Threads {
  /** The effects that lines are stopped for, by key. */
  readonly due = new Map<string, { effect: Effect; step: number; thread: Thread }>();
  /** How the main line ended. */
  outcome: { error?: TaskError } | undefined;
  readonly #ready: Thread[] = [];
  readonly #stalled = new Set<Group>();
  readonly #main: Thread;
  /** Calls that ended together may be stored in another order than the live run saw, and so open branches later. */
  readonly #early = new Map<string, Entry>();
  #running = 0;

  constructor(line: Line) {
    this.#main = {
      line,
      close: (error) => {
        this.outcome = { error };
      },
    };
    this.#run(this.#main);
  }

  settle(key: string, entry: Entry): void {
    const waiting = this.due.get(key);
    if (!waiting) return void this.#early.set(key, entry);
    this.due.delete(key);
    this.#run(waiting.thread, entry);
  }

  /** Lets every line that a failure has stopped try again. */
  retry(): void {
    for (const group of this.#stalled) {
      this.#count(group, group.failed.length);
      this.#ready.push(...group.failed.splice(0));
    }
    const stalled = this.#stalled.size > 0;
    this.#stalled.clear();
    if (this.outcome?.error) {
      this.outcome = undefined;
      if (!stalled) this.#ready.push(this.#main);
    }
    this.#drain();
  }

  #run(thread: Thread, entry?: Entry): void {
    this.#advance(thread, entry);
    this.#drain();
  }

  #drain(): void {
    for (const thread of this.#ready) this.#advance(thread);
    this.#ready.length = 0;
  }

  #advance(thread: Thread, entry?: Entry): void {
    let next = thread.line.next(entry);
    while (!next.done && "effect" in next.value && this.#early.has(next.value.effect.key)) {
      next = thread.line.next(this.#early.get(next.value.effect.key));
    }
    const { done, value: stop } = next;
    if (done) this.#end(thread);
    else if ("effect" in stop) this.due.set(stop.effect.key, { ...stop, thread });
    else if ("error" in stop) this.#end(thread, stop.error);
    else this.#fill({ ...stop.branches, parent: thread, opened: 0, running: 0, failed: [] });
  }

  #end(thread: Thread, error?: TaskError): void {
    const { group } = thread;
    thread.error = error;
    if (error && group?.failFast) {
      group.failed.push(thread);
      this.#stalled.add(group);
    } else thread.close(error);
    if (!group) return;
    this.#count(group, -1);
    this.#fill(group);
  }

  #count(group: Group, change: number): void {
    group.running += change;
    this.#running += change;
  }

  #fill(group: Group): void {
    const [failed] = group.failed;
    while (!failed && group.opened < group.count && group.running < (this.#running < MAX_RUNNING ? group.width : 1)) {
      this.#count(group, 1);
      this.#ready.push({ ...group.open(group.opened++), group });
    }
    if (group.running > 0) return;
    if (!failed) this.#ready.push(group.parent);
    else {
      // A branch's failure is final: it is reported at its join.
      if (group.parent.group) this.#stalled.delete(group);
      this.#end(group.parent, failed.error);
    }
  }
}
