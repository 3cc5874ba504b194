import { DatabaseUnavailable } from "./errors.ts";

interface Waiter<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

interface Bounds<Item> {
  bytesOf?(item: Item): number;
  maxItems?: number;
}

const MAX_BATCH_BYTES = 4 * 1024 * 1024;
const MAX_BATCH_ITEMS = 1000;

/**
 * Group commit: what arrives while a statement is in flight goes out together as the next one. There is no timer.
 * `write` is all or nothing, and gives one result per item.
 */
export class Batcher<Item, Result> {
  readonly #write: (items: Item[]) => Promise<Result[]>;
  readonly #bytesOf: (item: Item) => number;
  readonly #maxItems: number;
  readonly #waiting: Waiter<Item, Result>[] = [];
  #busy = false;

  constructor(
    write: (items: Item[]) => Promise<Result[]>,
    { bytesOf = () => 0, maxItems = MAX_BATCH_ITEMS }: Bounds<Item> = {},
  ) {
    this.#write = write;
    this.#bytesOf = bytesOf;
    this.#maxItems = maxItems;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, resolve, reject });
      this.#flushSoon();
    });
  }

  // After this turn of the event loop, so that everything it brings shares one statement.
  #flushSoon(): void {
    if (this.#busy || this.#waiting.length === 0) return;
    this.#busy = true;
    setImmediate(async () => {
      await this.#settle(this.#takeBatch());
      this.#busy = false;
      this.#flushSoon();
    });
  }

  #takeBatch(): Waiter<Item, Result>[] {
    let bytes = 0;
    let count = 0;
    for (const { item } of this.#waiting) {
      bytes += this.#bytesOf(item);
      if (++count === this.#maxItems || bytes > MAX_BATCH_BYTES) break;
    }
    return this.#waiting.splice(0, count);
  }

  async #settle(batch: Waiter<Item, Result>[]): Promise<void> {
    try {
      const results = await this.#write(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
    } catch (error) {
      if (batch.length === 1 || error instanceof DatabaseUnavailable) {
        for (const { reject } of batch) reject(error);
        return;
      }
      // Nothing was written, so halving finds the bad item and spares the rest.
      const half = batch.length >> 1;
      await this.#settle(batch.slice(0, half));
      await this.#settle(batch.slice(half));
    }
  }
}
