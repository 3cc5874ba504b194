import { type Entry, keyOf, type TaskSpec, type Wait } from "./journal.ts";
import type { Effect, Program } from "./program.ts";

const INTERIM = new Set<string>(["wait.began", "wait.ended", "task.resumed", "model.retried"]);
const NONE: readonly Entry[] = [];

/** The fold of a journal: the program's state, and how far each unsettled effect has come. */
export class Progress<S> {
  state: S;
  readonly #program: Program<S>;
  readonly #earlier = new Map<string, Entry[]>();
  readonly #endedChildren = new Set<string>();

  constructor(program: Program<S>, spec: TaskSpec, journal: Iterable<Entry> = NONE) {
    this.#program = program;
    this.state = program.init(spec);
    for (const entry of journal) this.apply(entry);
  }

  apply(entry: Entry): void {
    if (entry.type === "task.recovered") this.#markCutOff(entry);
    else if (entry.type === "task.forked") this.#earlier.clear();
    else if (entry.type === "child.ended") this.#endedChildren.add(entry.data.id);
    const key = keyOf(entry);
    if (key !== undefined) {
      if (INTERIM.has(entry.type)) this.#note(key, entry);
      else this.#earlier.delete(key);
    }
    this.state = this.#program.apply(this.state, entry);
  }

  next(): ReturnType<Program<S>["next"]> {
    return this.#program.next(this.state);
  }

  earlier(key: string): readonly Entry[] {
    return this.#earlier.get(key) ?? NONE;
  }

  /** Whether the effect was due when a claim ended without a release. */
  wasCutOff(key: string): boolean {
    return this.earlier(key).at(-1)?.type === "task.recovered";
  }

  /** What keeps the effect from being performed, if anything does. */
  waitOf(effect: Effect): Wait | undefined {
    if (effect.do === "wait") return effect.on;
    const last = this.earlier(effect.key).at(-1);
    const wait = last?.type === "wait.began" || last?.type === "model.retried" ? last.data.on : undefined;
    if (wait?.kind !== "children") return wait;
    const ids = wait.ids.filter((id) => !this.#endedChildren.has(id));
    return ids.length > 0 ? { kind: "children", ids } : undefined;
  }

  #markCutOff(recovery: Entry): void {
    const due = this.next();
    if (!Array.isArray(due)) return;
    for (const effect of due) if (effect.do === "action" && !this.waitOf(effect)) this.#note(effect.key, recovery);
  }

  #note(key: string, entry: Entry): void {
    this.#earlier.set(key, [...this.earlier(key), entry]);
  }
}
