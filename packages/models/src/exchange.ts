import { messageOf } from "@taskherd/engine/errors";
import type { ModelFailure } from "@taskherd/engine/model";
import type { Client, Dispatcher } from "undici";
import { BodyReader } from "./body-reader.ts";
import type { Connections } from "./connections.ts";
import type { Draft } from "./draft.ts";
import { httpFailure, type ResponseHeaders } from "./failures.ts";
import type { Wire } from "./protocols/protocol.ts";

export interface Endpoint {
  wire: Wire;
  connections: Connections;
  path: string;
  /** Names and values in turn. */
  headers: string[];
  idleMs: number;
}

export const ABORTED: ModelFailure = { kind: "fatal", message: "The call was stopped." };
const REPLY_CHARACTERS = 4_000_000;
const BYTES_WITHOUT_PROGRESS = 16 * 1024 * 1024;
const ERROR_BYTES = 64 * 1024;
/** How long a response may stay open after its last event, in the hope of reusing the connection. */
const LINGER_MS = 250;
/** How long usage may take to follow a whole reply. */
const USAGE_MS = 10_000;

/** Sends one request and fills the draft. Gives the failure, or nothing if the draft is a whole reply. */
export const exchange = (
  endpoint: Endpoint,
  body: Buffer,
  draft: Draft,
  signal: AbortSignal,
): Promise<ModelFailure | undefined> =>
  new Promise((resolve) => new Exchange(endpoint, draft, signal, resolve).send(body));

class Exchange implements Dispatcher.DispatchHandler {
  private readonly endpoint: Endpoint;
  private readonly draft: Draft;
  private readonly signal: AbortSignal;
  private readonly resolve: (failure: ModelFailure | undefined) => void;
  private readonly client: Client;
  private readonly reader: BodyReader;
  private timer: NodeJS.Timeout | undefined;
  private refusal: { status: number; headers: ResponseHeaders; chunks: Buffer[] } | undefined;
  private progressAt = performance.now();
  private bytesSinceProgress = 0;
  private settled = false;

  constructor(endpoint: Endpoint, draft: Draft, signal: AbortSignal, resolve: Exchange["resolve"]) {
    this.endpoint = endpoint;
    this.draft = draft;
    this.signal = signal;
    this.resolve = resolve;
    this.client = endpoint.connections.take();
    this.reader = new BodyReader(endpoint.wire, draft);
  }

  send(body: Buffer): void {
    const { path, headers, idleMs } = this.endpoint;
    this.signal.addEventListener("abort", this);
    this.wakeIn(idleMs);
    this.client.dispatch({ method: "POST", path, headers, body }, this);
  }

  /** The abort signal's listener. */
  handleEvent(): void {
    this.settle(ABORTED);
  }

  /** undici tells its two handler interfaces apart by this method. */
  onRequestStart(): void {}

  onResponseStart(_: unknown, status: number, headers: ResponseHeaders): void {
    if (status >= 300) this.refusal = { status, headers, chunks: [] };
    else if (headers["content-type"]?.includes("text/html")) {
      this.settle({ kind: "fatal", message: "The answer is a web page, not a model's reply: check the base URL." });
    }
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    const { draft } = this;
    if (this.settled || draft.closed) return;
    this.bytesSinceProgress += chunk.length;
    if (this.refusal) {
      this.refusal.chunks.push(chunk);
      if (this.bytesSinceProgress > ERROR_BYTES) this.settle(this.outcome(""));
      return;
    }
    const { size: before, whole: wasWhole } = draft;
    this.parse(chunk);
    if (draft.size > before) {
      this.progressAt = performance.now();
      this.bytesSinceProgress = 0;
    }
    if (draft.failure) this.settle(draft.failure);
    // The response mostly ends within this same read, and then needs no timer.
    else if (draft.closed) queueMicrotask(() => this.settled || this.wakeIn(LINGER_MS));
    else if (draft.whole && !wasWhole) this.wakeIn(Math.min(USAGE_MS, this.endpoint.idleMs));
  }

  onResponseEnd(): void {
    if (this.settled) return;
    if (!this.refusal) this.parse(undefined);
    this.settle(this.outcome("The response ended before the reply was complete."), true);
  }

  onResponseError(_: unknown, error: Error): void {
    if (!this.settled) this.settle(this.outcome(`The connection failed: ${messageOf(error)}`));
  }

  /** Takes the next chunk, or the end of the body. */
  private parse(chunk: Buffer | undefined): void {
    const { draft } = this;
    try {
      if (chunk) this.reader.write(chunk);
      else this.reader.end();
    } catch {
      // The parser's own message quotes a few characters, which could be part of an echoed key.
      draft.failure ??= { kind: "transient", message: "The response was cut short or is not in this protocol's form." };
    }
    if (draft.size > REPLY_CHARACTERS || this.bytesSinceProgress > BYTES_WITHOUT_PROGRESS) {
      draft.failure = { kind: "fatal", message: `The reply is over the limit of ${REPLY_CHARACTERS} characters.` };
    }
  }

  private outcome(ifIncomplete: string): ModelFailure | undefined {
    const { refusal, draft } = this;
    if (refusal) return httpFailure(refusal.status, refusal.headers, Buffer.concat(refusal.chunks).toString());
    return draft.failure ?? (draft.whole ? undefined : { kind: "transient", message: ifIncomplete });
  }

  private wakeIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.checkProgress(), ms);
  }

  /** Progress only notes the time, and the one timer catches up when it fires. */
  private checkProgress(): void {
    const { idleMs } = this.endpoint;
    const left = this.progressAt + (this.draft.whole ? Math.min(USAGE_MS, idleMs) : idleMs) - performance.now();
    if (left > 0 && !this.draft.closed) this.wakeIn(left);
    else if (this.draft.closed) this.settle(this.outcome("The response ended with no reply."));
    else this.settle(this.outcome(`The model sent nothing new for ${idleMs / 1000} s.`));
  }

  private settle(failure: ModelFailure | undefined, reusable = false): void {
    if (this.settled) return;
    this.settled = true;
    clearTimeout(this.timer);
    this.signal.removeEventListener("abort", this);
    if (reusable) this.endpoint.connections.giveBack(this.client);
    // undici's parser may be on the stack, and must finish its chunk first.
    else queueMicrotask(() => void this.client.destroy());
    this.resolve(failure);
  }
}
