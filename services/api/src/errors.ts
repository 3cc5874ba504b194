import type { ErrorBody } from "@taskherd/contract/common";
import { DatabaseUnavailable, sqlState } from "@taskherd/core/db/errors";
import { ApiError, invalid, tooLarge } from "@taskherd/core/errors";
import { errorCode } from "@taskherd/core/workspace/folder";
import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import type { Logger } from "pino";

/** Postgres could not take a value: a NUL in a query, say, or a year past its range. */
const DATA_EXCEPTION = "22";
const DISK_FULL = ["ENOSPC", "EDQUOT"];

function asApiError(error: Error, { routeOptions }: FastifyRequest): ApiError | undefined {
  if (error instanceof ApiError) return error;
  if (error instanceof DatabaseUnavailable)
    return new ApiError(503, "unavailable", `${error.message}. Try again shortly.`);
  if (sqlState(error)?.startsWith(DATA_EXCEPTION))
    return invalid(`A value in the request cannot be used: ${error.message}`);
  if (DISK_FULL.includes(errorCode(error) ?? ""))
    return new ApiError(507, "disk_full", "The server's disk is full, and nothing was stored.");
  const { statusCode = 500 } = error as FastifyError;
  if (statusCode === 413) return tooLarge(`The body is over the limit of ${routeOptions.bodyLimit} bytes.`);
  return statusCode < 500 ? new ApiError(statusCode, "invalid_request", error.message) : undefined;
}

export const errorSender =
  (log: Logger) =>
  (error: Error, request: FastifyRequest, reply: FastifyReply): void => {
    const known = asApiError(error, request);
    // The route's pattern, since a URL can hold a token.
    if (!known) log.error({ err: error, route: `${request.method} ${request.routeOptions.url}` }, "A request failed");
    const { status, code, message, details } =
      known ?? new ApiError(500, "internal", "Something went wrong. The server's log has the cause.");
    if (status === 503) reply.header("retry-after", 1);
    if (status === 401) reply.header("www-authenticate", "Bearer");
    // Fastify would close the connection, and a client that is still sending would see a reset in place of this answer.
    if (status === 413) reply.removeHeader("connection");
    void reply
      .code(status)
      .type("application/json")
      .send({ error: { code, message, details } } satisfies ErrorBody);
  };
