import { z } from "zod";
import { ask, type Hit, jsonOf, type Search, SearchError } from "./backend.ts";

const text = z.string().nullish();
const answer = z.object({ results: z.array(z.object({ title: text, url: text, content: text })) });

export async function searxng({ query, config, signal }: Search): Promise<Hit[]> {
  if (!config.searxngUrl)
    throw new SearchError("unknown", "SearXNG has no URL: set builtinTools.webSearch.searxngUrl.");
  const path = `/search?${new URLSearchParams({ q: query, format: "json" })}`;
  const response = await ask(config.searxngUrl, path, { headers: { accept: "application/json" }, signal });
  if (response.status === 403) {
    throw new SearchError("auth", 'SearXNG answered HTTP 403. Its settings.yml must list "json" under search.formats.');
  }
  const { results } = jsonOf("SearXNG", response, answer);
  return results.flatMap(({ title, url, content }) =>
    url ? [{ title: title ?? url, url, snippet: content ?? "" }] : [],
  );
}
