import { type Json, json } from "@taskherd/contract/json";
import { decoderFor } from "@taskherd/core/net/charset";
import type { HttpResponse } from "@taskherd/core/net/exchange";
import { NetError } from "@taskherd/core/net/guard";
import type { GuardedHttp } from "@taskherd/core/net/http";
import { type Action, action } from "@taskherd/engine/actions/action";
import { outcomeUnknown } from "@taskherd/engine/actions/results";
import { z } from "zod";

const ERROR_EXCERPT = 500;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ERR_INVALID_.*)$|CERT/;

const scalars = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

const httpArguments = z.strictObject({
  url: z.string().trim(),
  params: scalars.nullish().describe("Escaped and added to the query string"),
  headers: scalars.nullish(),
  json: json.optional().describe("The request's body"),
  timeout_seconds: z.number().positive().max(3600).default(30),
  allow_errors: z.boolean().default(false).describe("An error status gives success: false and does not fail the run"),
});

function withParams(text: string, params: Record<string, string>): string {
  if (!URL.canParse(text)) return text;
  const url = new URL(text);
  url.search = [url.search, new URLSearchParams(params).toString()].filter(Boolean).join("&");
  return url.href;
}

function bodyOf(response: HttpResponse): Json {
  const text = decoderFor(response, false).decode(response.body, { stream: true });
  try {
    return /[/+]json\b/i.test(response.headers["content-type"] ?? "") ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

function resultOf(response: HttpResponse, allowErrors: boolean): Json {
  const { status } = response;
  // The path and the query may hold a secret in a spelling that masking would miss.
  const answered = `${new URL(response.url).host} answered HTTP ${status}`;
  if (response.truncated) throw new Error(`${answered} with a body of over 5 MiB.`);
  // "See other" is how a POST says that it was done.
  const success = (status >= 200 && status < 300) || status === 303;
  if (!success && !allowErrors)
    throw new Error(`${answered}. ${response.body.toString("utf8", 0, ERROR_EXCERPT)}`.trim());
  return { success, status, body: bodyOf(response) };
}

function mayHaveArrived(error: unknown): error is NetError {
  if (!(error instanceof NetError) || error.kind === "refused") return false;
  return !NEVER_CONNECTED.test((error.cause as NodeJS.ErrnoException | undefined)?.code ?? "");
}

const httpAction = (http: GuardedHttp, method: "GET" | "POST"): Action =>
  action({
    name: `http.${method.toLowerCase()}`,
    description: `Send a ${method} request. Gives {success, status, body}.`,
    schema: httpArguments,
    offeredIn: "workflows",
    idempotent: method === "GET",
    async handler(args, { abortSignal: signal, idempotencyKey }) {
      const body = args.json === undefined ? undefined : JSON.stringify(args.json);
      const headers = {
        ...(body && { "content-type": "application/json" }),
        ...(method === "POST" && { "idempotency-key": idempotencyKey }),
        ...args.headers,
      };
      const url = args.params ? withParams(args.url, args.params) : args.url;
      const request = { method, headers, body, signal, timeoutMs: args.timeout_seconds * 1000 };
      try {
        return resultOf(await http.request(url, { ...request, followRedirects: method === "GET" }), args.allow_errors);
      } catch (error) {
        if (method === "POST" && mayHaveArrived(error)) return outcomeUnknown(error.message);
        throw error;
      }
    },
  });

export const httpActions = (http: GuardedHttp): Action[] => [httpAction(http, "GET"), httpAction(http, "POST")];
