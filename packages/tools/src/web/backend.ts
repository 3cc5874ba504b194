import type { Settings } from "@taskherd/contract/settings";
import { exchange, type HttpRequest, type HttpResponse } from "@taskherd/core/net/exchange";
import { NetError } from "@taskherd/core/net/guard";
import type { z } from "zod";

export type Hit = { title: string; url: string; snippet: string };

export interface Search {
  query: string;
  count: number;
  config: Settings["builtinTools"]["webSearch"];
  signal: AbortSignal;
}

export class SearchError extends Error {
  readonly category: "auth" | "rate_limit" | "server_error" | "network" | "unknown";

  constructor(category: SearchError["category"], message: string) {
    super(message);
    this.category = category;
  }
}

/** DuckDuckGo and SearXNG take some words for commands, such as `!w` and `!!`, which redirect to another site. */
export const withoutCommands = (query: string): string => query.replace(/(?<!\S)(?:!\S*|[:<\\]\S+)/g, "'$&'");

/** A backend's base URL is the operator's, so the address guard does not apply. No other host is. */
export async function ask(base: string, path: string, request: HttpRequest): Promise<HttpResponse> {
  const home = new URL(base).host;
  const stayHome = ({ host }: URL): object => {
    if (host !== home) throw new NetError("refused", `${home} redirected the search to ${host}, which was not asked.`);
    return {};
  };
  try {
    return await exchange(
      base.replace(/\/+$/, "") + path,
      { ...request, followRedirects: true, timeoutMs: 15_000 },
      stayHome,
    );
  } catch (error) {
    throw error instanceof NetError ? new SearchError("network", error.message) : error;
  }
}

export function requireSuccess(backend: string, { status }: HttpResponse): void {
  if (status === 200) return;
  const message = `${backend} answered HTTP ${status}.`;
  if (status === 401 || status === 403) throw new SearchError("auth", message);
  if (status === 429) throw new SearchError("rate_limit", message);
  throw new SearchError(status >= 500 ? "server_error" : "unknown", message);
}

export function jsonOf<T>(backend: string, response: HttpResponse, schema: z.ZodType<T>): T {
  requireSuccess(backend, response);
  try {
    return schema.parse(JSON.parse(response.body.toString()));
  } catch {
    throw new SearchError("unknown", `${backend} did not answer with search results.`);
  }
}
