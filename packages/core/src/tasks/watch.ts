import type { Core } from "../core.ts";
import type { Hint } from "../db/hints.ts";
import { idsIn, statement } from "../db/sql.ts";
import { statusTopic } from "./announce.ts";

const POLL_MS = 1000;
/** Long enough for other processes to learn that someone listens. */
const FIRST_POLL_MS = 25;
const MARKS = statement<{ id: string; seq: number; epoch: number }>(
  "task_marks",
  `select id, seq, epoch from tasks where id = any(${idsIn("$1")})`,
);

interface Watch {
  id: string;
  only?: "status";
  mark?: number;
  listener(hint?: Hint): void;
}

/** Tells of changes to tasks: at once by hint, and within a second by one query for all that are watched. */
export class TaskWatcher {
  readonly #core: Core;
  readonly #watches = new Set<Watch>();
  readonly #fresh = new Set<Watch>();
  #timer: NodeJS.Timeout | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  /** The listener gets live events as they are, and no argument when the task may have changed. Returns the way to stop. */
  watch(id: string, listener: Watch["listener"], only?: "status"): () => void {
    const watch: Watch = { id, listener, only };
    const unsubscribe = this.#core.hints.on(only ? statusTopic(id) : id, (hint) =>
      listener(hint.type.startsWith("task.") ? undefined : hint),
    );
    this.#watches.add(watch);
    if (this.#fresh.add(watch).size === 1) setTimeout(() => this.#pollFresh(), FIRST_POLL_MS).unref();
    this.#timer ??= setInterval(() => this.#poll([...this.#watches]), POLL_MS).unref();
    return () => {
      unsubscribe();
      this.#watches.delete(watch);
      if (this.#watches.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    };
  }

  #pollFresh(): void {
    const fresh = [...this.#fresh].filter((watch) => this.#watches.has(watch));
    this.#fresh.clear();
    if (fresh.length > 0) void this.#poll(fresh);
  }

  async #poll(watches: Watch[]): Promise<void> {
    const rows = await this.#core.run(MARKS, [watches.map(({ id }) => id)]).catch(() => undefined);
    if (!rows) return;
    const marks = new Map(rows.map((row) => [row.id, row]));
    for (const watch of watches) {
      const { seq = 0, epoch = -1 } = marks.get(watch.id) ?? {};
      const mark = watch.only ? epoch : epoch + seq;
      if (mark !== watch.mark && this.#watches.has(watch)) watch.listener();
      watch.mark = mark;
    }
  }
}
