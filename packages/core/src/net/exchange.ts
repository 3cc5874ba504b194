import {
  type IncomingHttpHeaders,
  type IncomingMessage,
  request as plainRequest,
  type RequestOptions,
} from "node:http";
import { request as secureRequest } from "node:https";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { NetError } from "./guard.ts";

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Follow up to 5 redirects. Otherwise a redirect is the response. */
  followRedirects?: boolean;
  /** For everything: DNS, redirects and the body. Default 30 s. */
  timeoutMs?: number;
  /** Reading stops here, counted after decompression. Default 5 MiB. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface HttpResponse {
  /** Where the last redirect led. */
  url: string;
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** The body went on past `maxBytes`. */
  truncated: boolean;
}

/** Vets a URL before each hop, and says how to connect to it. */
type Route = (url: URL) => Pick<RequestOptions, "agent" | "lookup">;
type Hop = { url: URL; method: string; headers: Record<string, string>; body?: string | Uint8Array };

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const DEFAULT_HEADERS = { "user-agent": "taskherd", "accept-encoding": "gzip, br" };
/** Any other header may be a credential, so it stays with the origin that it was meant for. */
const HARMLESS_HEADER = /^(accept(-.+)?|user-agent|content-type)$/;
const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

export function parseHttpUrl(text: string, base?: URL): URL {
  if (!URL.canParse(text, base?.href)) throw new NetError("refused", "That is not a valid http:// or https:// URL.");
  const url = new URL(text, base);
  if (!/^https?:$/.test(url.protocol)) {
    throw new NetError("refused", `Only http and https URLs are allowed, not ${url.protocol}`);
  }
  return url;
}

/**
 * A request bounded in time and size. Any status is a response; no response is a `NetError`, or the reason of `signal`.
 * With no `route` it goes anywhere, which is only for URLs that the operator configured.
 */
export async function exchange(url: string, request: HttpRequest, route: Route = () => ({})): Promise<HttpResponse> {
  const { method = "GET", body, timeoutMs = 30_000, maxBytes = 5 * 1024 * 1024 } = request;
  const given = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  const headers = { ...DEFAULT_HEADERS, ...Object.fromEntries(given) };
  let hop: Hop = { url: parseHttpUrl(url), method: method.toUpperCase(), headers, body };

  request.signal?.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, timeoutMs);
  request.signal?.addEventListener("abort", abort);
  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await send(hop, { ...route(hop.url), signal: stop.signal });
      const { statusCode: status = 0, headers } = response;
      if (!request.followRedirects || !REDIRECTS.has(status) || !headers.location) {
        const empty = hop.method === "HEAD" || status === 204 || status === 304 || headers["content-length"] === "0";
        const content = await readBody(response, empty ? "" : (headers["content-encoding"] ?? ""), maxBytes);
        // A body with no declared length seems to end well when its socket is cut.
        stop.signal.throwIfAborted();
        return { url: hop.url.href, status, headers, ...content };
      }
      response.destroy();
      hop = redirected(hop, status, headers.location);
    }
    throw new NetError("redirects", `Gave up after ${MAX_REDIRECTS} redirects.`);
  } catch (error) {
    request.signal?.throwIfAborted();
    if (error instanceof NetError) throw error;
    if (stop.signal.aborted) throw new NetError("timeout", `${hop.url.host} timed out after ${timeoutMs / 1000} s.`);
    const { message, code } = error as NodeJS.ErrnoException;
    throw new NetError("network", `The request to ${hop.url.host} failed: ${message || code}`, { cause: error });
  } finally {
    clearTimeout(timer);
    request.signal?.removeEventListener("abort", abort);
  }
}

const send = ({ url, method, headers, body }: Hop, options: RequestOptions): Promise<IncomingMessage> =>
  new Promise((resolve, reject) => {
    const start = url.protocol === "https:" ? secureRequest : plainRequest;
    const outgoing = start(url, { ...options, method, headers }, resolve).on("error", reject);
    outgoing.on("close", () => reject(new Error("the connection closed without a response")));
    // Node frames no body by itself for GET and DELETE.
    if (body !== undefined) outgoing.setHeader("content-length", Buffer.byteLength(body));
    outgoing.end(body);
  });

function redirected(hop: Hop, status: number, location: string): Hop {
  const url = parseHttpUrl(Buffer.from(location, "latin1").toString(), hop.url);
  const becomesGet = status === 303 ? hop.method !== "HEAD" : status < 303 && hop.method === "POST";
  const kept = Object.entries(hop.headers)
    .filter(([name]) => url.origin === hop.url.origin || HARMLESS_HEADER.test(name))
    .filter(([name]) => !(becomesGet && name.startsWith("content-")));
  const headers = Object.fromEntries(kept);
  return becomesGet ? { url, headers, method: "GET" } : { ...hop, url, headers };
}

async function readBody(
  response: IncomingMessage,
  encoding: string,
  maxBytes: number,
): Promise<{ body: Buffer; truncated: boolean }> {
  const decompress = DECOMPRESSORS.get(encoding.toLowerCase());
  // A failure of either stream surfaces in the loop below.
  const source: Readable = decompress ? pipeline(response, decompress(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { body: Buffer.concat(chunks, Math.min(size, maxBytes)), truncated: size > maxBytes };
}
