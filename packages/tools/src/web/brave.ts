import { setTimeout as sleep } from "node:timers/promises";
import type { HttpResponse } from "@taskherd/core/net/exchange";
import { z } from "zod";
import { ask, type Hit, jsonOf, type Search, SearchError } from "./backend.ts";
import { pageText } from "./page-text.ts";

const RETRY_DELAYS_MS = [500, 1000];
const MAX_QUERY = { characters: 400, words: 50 };
const answer = z.object({
  web: z
    .object({ results: z.array(z.object({ title: z.string(), url: z.string(), description: z.string().nullish() })) })
    .nullish(),
});

export async function brave({ query, count, config, signal }: Search): Promise<Hit[]> {
  const key = config.braveSearchApiKey.trim();
  if (!key) throw new SearchError("auth", "Brave has no API key: set builtinTools.webSearch.braveSearchApiKey.");
  const { characters, words } = MAX_QUERY;
  if ([...query].length > characters || query.split(/\s+/).length > words)
    throw new SearchError("unknown", `Brave takes a query of at most ${characters} characters and ${words} words.`);
  const path = `/res/v1/web/search?${new URLSearchParams({ q: query, count: String(count) })}`;
  const headers = { accept: "application/json", "accept-encoding": "gzip", "x-subscription-token": key };
  const send = (): Promise<HttpResponse> => ask(config.braveUrl, path, { headers, signal });

  let response = await send();
  for (const delay of RETRY_DELAYS_MS) {
    if (response.status !== 429 && response.status < 500) break;
    await sleep(delay, undefined, { signal });
    response = await send();
  }
  // Brave reports a wrong key as 422, the status that it also gives to bad parameters.
  if (response.status === 422 && response.body.includes("SUBSCRIPTION_TOKEN_INVALID")) {
    throw new SearchError("auth", "Brave refused the API key.");
  }
  const results = jsonOf("Brave", response, answer).web?.results ?? [];
  return Promise.all(
    results.map(async ({ title, url, description }) => ({ title, url, snippet: await pageText(description ?? "") })),
  );
}
