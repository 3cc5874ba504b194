import { z } from "zod";
import { ask, type Hit, jsonOf, type Search, SearchError, withoutCommands } from "./backend.ts";

const text = z.string().nullish();
const answer = z.object({
  results: z.array(z.object({ title: text, url: text, content: text })),
  unresponsive_engines: z.array(z.array(z.unknown())).default([]),
});

export async function searxng({ query, config, signal }: Search): Promise<Hit[]> {
  if (!config.searxngUrl)
    throw new SearchError("unknown", "SearXNG has no URL: set builtinTools.webSearch.searxngUrl.");
  const path = `/search?${new URLSearchParams({ q: withoutCommands(query), format: "json" })}`;
  const response = await ask(config.searxngUrl, path, { headers: { accept: "application/json" }, signal });
  if (response.status === 403) {
    throw new SearchError("auth", 'SearXNG answered HTTP 403. Its settings.yml must list "json" under search.formats.');
  }
  const { results, unresponsive_engines: failed } = jsonOf("SearXNG", response, answer);
  // It answers 200 even if every engine behind it has failed.
  if (results.length === 0 && failed.length > 0) {
    const reasons = failed.map((engine) => engine.join(": ")).join("; ");
    throw new SearchError("server_error", `SearXNG found nothing, but some of its engines failed (${reasons}).`);
  }
  return results.flatMap(({ title, url, content }) =>
    url ? [{ title: title ?? url, url, snippet: content ?? "" }] : [],
  );
}
