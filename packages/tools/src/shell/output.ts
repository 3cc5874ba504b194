import { LIMITS } from "@taskherd/contract/limits";
import { PAGE_SIZE } from "../common.ts";

const HEAD_BYTES = LIMITS.toolTextCharacters * 0.6;
const TAIL_BYTES = PAGE_SIZE - HEAD_BYTES;

/** Keeps what fits in a tool result: the start of the output, and its end, where errors and totals are. */
export class Output {
  size = 0;
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailSize = 0;

  add(chunk: Buffer): void {
    const room = Math.max(HEAD_BYTES - this.size, 0);
    this.size += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailSize += chunk.length - room;
    if (this.#tailSize > 2 * TAIL_BYTES) {
      this.#tail = [Buffer.concat(this.#tail).subarray(-TAIL_BYTES)];
      this.#tailSize = TAIL_BYTES;
    }
  }

  text(): string {
    const dropped = this.size - HEAD_BYTES - TAIL_BYTES;
    const gap = Buffer.from(dropped > 0 ? `\n[Output truncated: ${dropped} bytes are left out here.]\n` : "");
    return Buffer.concat([...this.#head, gap, Buffer.concat(this.#tail).subarray(-TAIL_BYTES)]).toString();
  }
}
