import type { Json } from "../json.ts";

/** The server answered, and refused. */
export class ResponseError extends Error {
  override readonly name = "ResponseError";
  readonly status: number;
  readonly code: string;
  readonly details: Json | undefined;

  constructor(status: number, error: { code: string; message: string; details?: Json }) {
    super(error.message);
    this.status = status;
    this.code = error.code;
    this.details = error.details;
  }
}

/** No whole answer came, so the request may or may not have taken effect. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";
  readonly code: "unreachable" | "timeout";

  constructor(code: ConnectionError["code"], message: string, cause?: unknown) {
    super(message, { cause });
    this.code = code;
  }
}

/** An id or a name that cannot be part of a URL. Nothing has been sent. */
export class InvalidName extends TypeError {}

const PASSING_STATUSES = new Set([429, 502, 503, 504]);

/** Whether the same request may succeed later. */
export const isPassing = (error: unknown): boolean =>
  error instanceof ConnectionError || (error instanceof ResponseError && PASSING_STATUSES.has(error.status));
