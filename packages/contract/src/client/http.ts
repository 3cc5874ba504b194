import type { ErrorBody, Page } from "../common.ts";
import { ConnectionError, InvalidName, isPassing, ResponseError } from "./errors.ts";

export interface CallOptions {
  signal?: AbortSignal;
  /** For each try. Default: 30 s. */
  timeoutMs?: number;
  /** Further tries of a request that is safe to repeat. Default: 3. */
  retries?: number;
}

export interface CreateOptions extends CallOptions {
  /** Default: a random one, which covers this call's own retries. */
  idempotencyKey?: string;
}

export interface Connection extends Omit<CallOptions, "signal"> {
  url: string;
  apiKey?: string;
  /** A read token for one task, in place of a key. */
  token?: string;
  /** With an admin's key: the external id of the user to act for. */
  user?: string;
}

export interface Call extends CallOptions {
  query?: object;
  body?: unknown;
  bytes?: Blob;
  headers?: Record<string, string>;
}

/** Await it for one page, or `for await` over it for every item. */
export type Listing<T> = Promise<Page<T>> & AsyncIterable<T>;

/** `crypto.randomUUID` is missing from pages served over plain HTTP. */
export const randomKey = (): string => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/** A path under /v1, with each value escaped. */
export const route = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(parts, ...values.map(pathSegment));

export function pathSegment(value: string): string {
  // URL parsers resolve these even when escaped, which would reach another route.
  if (/^\.{0,2}$/.test(value)) throw new InvalidName(`"${value}" is not a valid id or name`);
  return encodeURIComponent(value);
}

export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, Math.min(100 * 2 ** failures, 5000) * (0.75 + Math.random() / 2));
    signal?.addEventListener("abort", done);
  });
}

function searchOf(query: object, prefix = ""): [string, string][] {
  return Object.entries(query).flatMap(([name, value]): [string, string][] => {
    if (value === undefined || value === null) return [];
    const nested = typeof value === "object" && !Array.isArray(value);
    return nested ? searchOf(value, `${name}.`) : [[prefix + name, String(value)]];
  });
}

function refusal(status: number, body: string): ResponseError {
  try {
    const { error } = JSON.parse(body) as ErrorBody;
    if (error.message) return new ResponseError(status, error);
  } catch {
    // A proxy's own error page.
  }
  return new ResponseError(status, { code: "http_error", message: `The server answered with status ${status}` });
}

/** One try of a request. It is aborted by the caller's signal, by `close`, or by a wait past the time limit. */
export class Attempt {
  readonly #controller = new AbortController();
  readonly #connection: Connection;
  readonly #call: Call;
  readonly #ms: number;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(connection: Connection, call: Call) {
    call.signal?.throwIfAborted();
    this.#connection = connection;
    this.#call = call;
    this.#ms = call.timeoutMs ?? connection.timeoutMs ?? 30_000;
    call.signal?.addEventListener("abort", this.close);
  }

  readonly close = (): void => {
    clearTimeout(this.#timer);
    this.#call.signal?.removeEventListener("abort", this.close);
    this.#controller.abort();
  };

  async send(method: string, path: string): Promise<Response> {
    const { url, apiKey, token, user } = this.#connection;
    const { query, body, bytes } = this.#call;
    const headers = new Headers(this.#call.headers);
    if (apiKey) headers.set("authorization", `Bearer ${apiKey}`);
    if (user) headers.set("taskherd-user", user);
    if (bytes) headers.set("content-type", "application/octet-stream");
    else if (body !== undefined) headers.set("content-type", "application/json");
    const target = new URL(`${url.replace(/\/+$/, "")}/v1${path}`);
    target.search = String(new URLSearchParams(searchOf({ ...query, token })));
    const request = { method, headers, body: bytes ?? JSON.stringify(body), signal: this.#controller.signal };
    const response = await this.within(fetch(target, request));
    if (!response.ok) throw refusal(response.status, await this.within(response.text()));
    return response;
  }

  /** Awaits the network under the time limit, and names its failures. */
  async within<T>(io: Promise<T>): Promise<T> {
    this.#timer = setTimeout(this.close, this.#ms);
    try {
      return await io;
    } catch (error) {
      this.#call.signal?.throwIfAborted();
      const { url } = this.#connection;
      if (!this.#controller.signal.aborted) throw new ConnectionError("unreachable", `Cannot reach ${url}`, error);
      throw new ConnectionError("timeout", `No answer from ${url} within ${this.#ms / 1000} s`);
    } finally {
      clearTimeout(this.#timer);
    }
  }
}

export class Http {
  readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** For requests that are safe to repeat. */
  async request<T>(method: string, path: string, call: Call = {}): Promise<T> {
    const text = await this.#retrying(method, path, call, (response) => response.text());
    return (text ? JSON.parse(text) : undefined) as T;
  }

  get<T>(path: string, query?: object, options?: CallOptions): Promise<T> {
    return this.request("GET", path, { ...options, query });
  }

  download(path: string, options: CallOptions = {}): Promise<Blob> {
    return this.#retrying("GET", path, options, (response) => response.blob());
  }

  create<T>(path: string, body: unknown, options?: CreateOptions): Promise<T> {
    const headers = { "idempotency-key": options?.idempotencyKey ?? randomKey() };
    return this.request("POST", path, { ...options, body, headers });
  }

  patch<T>(path: string, body: unknown, options?: CallOptions): Promise<T> {
    return this.request("PATCH", path, { ...options, body });
  }

  /** A POST that must not be sent twice. */
  act<T>(path: string, body: unknown = {}, options?: CallOptions): Promise<T> {
    return this.request("POST", path, { ...options, body, retries: 0 });
  }

  /** Sent once, since a repeat would report the first one's success as "not found". */
  async delete(path: string, options?: CallOptions): Promise<void> {
    await this.request("DELETE", path, { ...options, retries: 0 });
  }

  list<T>(path: string, query?: object, options?: CallOptions): Listing<T> {
    const pageAt = (cursor: string): Promise<Page<T>> => this.get(path, { ...query, cursor }, options);
    const first = this.get<Page<T>>(path, query, options);
    return Object.assign(first, {
      async *[Symbol.asyncIterator](): AsyncGenerator<T> {
        let page = await first;
        yield* page.data;
        while (page.next_cursor) {
          page = await pageAt(page.next_cursor);
          yield* page.data;
        }
      },
    });
  }

  async #retrying<T>(method: string, path: string, call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const retries = call.retries ?? this.connection.retries ?? 3;
    for (let failures = 0; ; failures++) {
      const attempt = new Attempt(this.connection, call);
      try {
        return await attempt.within(read(await attempt.send(method, path)));
      } catch (error) {
        if (failures >= retries || !isPassing(error)) throw error;
      } finally {
        attempt.close();
      }
      await backOff(failures, call.signal);
    }
  }
}
