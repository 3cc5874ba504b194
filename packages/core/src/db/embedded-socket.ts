import { Duplex } from "node:stream";
import type { PGlite } from "@electric-sql/pglite";

const AUTHENTICATED_AND_READY = Buffer.from("R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I", "latin1");
const TERMINATE = "X".charCodeAt(0);

/** Stands in for a TCP socket, so that the ordinary `pg` driver talks to PGlite's one session. */
export class EmbeddedSocket extends Duplex {
  readonly #database: PGlite;
  #greeted = false;

  constructor(database: PGlite) {
    super({ allowHalfOpen: false });
    this.#database = database;
  }

  connect(): void {
    process.nextTick(() => this.emit("connect"));
  }

  setNoDelay(): void {}
  ref(): void {}
  unref(): void {}
  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error) => void): void {
    const request = Buffer.concat(chunks.map(({ chunk }) => chunk));
    // PGlite computes on this thread: without a turn of the event loop per statement, timers and sockets starve.
    setImmediate(() => {
      try {
        this.push(this.#answer(request));
        done();
      } catch (error) {
        done(error as Error);
      }
    });
  }

  #answer(request: Buffer): Buffer | null {
    if (!this.#greeted) {
      this.#greeted = true;
      return AUTHENTICATED_AND_READY;
    }
    return request[0] === TERMINATE ? null : Buffer.from(this.#database.execProtocolRawSync(request));
  }
}
