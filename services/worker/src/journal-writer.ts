import type { Tx } from "@taskherd/core/core";
import { Batcher } from "@taskherd/core/db/batcher";
import type { Claimed } from "@taskherd/core/tasks/claim";
import type { Committer, RowsWork } from "@taskherd/core/tasks/commit";
import type { Entry } from "@taskherd/engine/journal";
import type { Outcome } from "@taskherd/engine/program";

type Alongside = (tx: Tx) => Promise<void>;

/** Of a fan-out's calls, so many share a transaction. It holds the user's lock, so it must stay short. */
const WORKS_TOGETHER = 25;

/** A claim's end of its journal: one write at a time, and each entry once. */
export class JournalWriter {
  /** While it commits its outcome, the row may already have moved on. */
  isLettingGo = false;
  readonly #committer: Committer;
  readonly #task: Claimed;
  readonly #signal: AbortSignal;
  /** Entries that reach the runner from the journal, and so must not be stored again. */
  readonly #stored = new Set<Entry>();
  readonly #alongside = new Map<string, Alongside>();
  #works: Batcher<RowsWork, Entry> | undefined;
  #writing: Promise<unknown> | undefined;
  #seq: number;

  constructor(committer: Committer, task: Claimed, signal: AbortSignal) {
    this.#committer = committer;
    this.#task = task;
    this.#signal = signal;
    this.#seq = task.seq;
  }

  /** Of the last entry that is stored. */
  get seq(): number {
    return this.#seq;
  }

  has(entry: Entry): boolean {
    return this.#stored.has(entry);
  }

  /** Gives the entries that came from the inbox. If there are any, the outcome did not take effect. */
  commit(given: Entry[], outcome?: Outcome): Promise<Entry[]> {
    const entries = this.#stored.size > 0 ? given.filter((entry) => !this.#stored.delete(entry)) : given;
    if (entries.length === 0 && !outcome) return Promise.resolve([]);
    this.isLettingGo = outcome !== undefined;
    const alongside = this.#takeAlongside(entries);
    return this.#inTurn(async () => {
      const write = { task: this.#task, seq: this.#seq, entries, outcome, alongside };
      const news = await this.#committer.commit(write, this.#signal);
      this.#seq += entries.length;
      if (news.length > 0) this.isLettingGo = false;
      return this.#noteStored(news);
    });
  }

  /** Runs `work` in the transaction that stores the entry it gives. */
  commitWith(work: RowsWork): Promise<Entry> {
    const commitAll = async (works: RowsWork[]): Promise<Entry[]> =>
      this.#noteStored(await this.#committer.commitWith(this.#task, this.#seq, works, this.#signal));
    this.#works ??= new Batcher((works) => this.#inTurn(() => commitAll(works)), { maxItems: WORKS_TOGETHER });
    return this.#works.add(work);
  }

  /** Has `write` run in the transaction that stores the next entry with this key. */
  storeAlongside(key: string, write: Alongside): void {
    this.#alongside.set(key, write);
  }

  #noteStored(entries: Entry[]): Entry[] {
    this.#seq += entries.length;
    for (const entry of entries) this.#stored.add(entry);
    return entries;
  }

  #inTurn<T>(write: () => Promise<T>): Promise<T> {
    const result = this.#writing ? this.#writing.then(write, write) : write();
    this.#writing = result;
    return result;
  }

  #takeAlongside(entries: Entry[]): Alongside | undefined {
    if (this.#alongside.size === 0) return undefined;
    const keys = new Set(entries.map(({ data }) => (data as { key?: string }).key));
    const writes = [...this.#alongside].filter(([key]) => keys.has(key) && this.#alongside.delete(key));
    if (writes.length === 0) return undefined;
    return async (tx) => {
      for (const [, write] of writes) await write(tx);
    };
  }
}
