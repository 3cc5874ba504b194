import type { Json } from "@taskherd/contract/json";

/** A refusal whose message is meant for the caller, be that a client or a model. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  readonly details: Json | undefined;

  constructor(status: number, code: string, message: string, details?: Json) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }
}

const refusal =
  (status: number, code: string) =>
  (message: string, details?: Json): ApiError =>
    new ApiError(status, code, message, details);

export const invalid = refusal(400, "invalid_request");
export const unauthorized = refusal(401, "unauthorized");
export const forbidden = refusal(403, "forbidden");
export const notFound = refusal(404, "not_found");
export const conflict = refusal(409, "conflict");
export const tooLarge = refusal(413, "too_large");

/** A reason not to start, which the operator can fix. Shown without a stack. */
export class StartupError extends Error {}
