import type { JsonObject } from "@taskherd/contract/json";
import { type Action, action } from "@taskherd/engine/actions/action";
import { failure, reply, type Verdict } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { howMany } from "../common.ts";
import { type Search, SearchError } from "./backend.ts";
import { brave } from "./brave.ts";
import { duckduckgo } from "./duckduckgo.ts";
import { searxng } from "./searxng.ts";
import type { WebToolOptions } from "./tools.ts";

const BACKENDS = { duckduckgo, brave, searxng };

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

async function answer(
  search: Search,
  provider: keyof typeof BACKENDS,
  preface = "",
  more: JsonObject = {},
): Promise<Verdict> {
  const { query } = search;
  try {
    const hits = (await BACKENDS[provider](search)).slice(0, search.count);
    const results = hits.map(({ title, url, snippet }) => ({ title: oneLine(title), url, snippet: oneLine(snippet) }));
    const entries = results.map(({ title, url, snippet }, index) =>
      `${index + 1}. ${title}\n   ${url}\n   ${snippet}`.trimEnd(),
    );
    const text = entries.join("\n\n") || `No results for "${query}".`;
    return reply(preface + text, { query, count: results.length, provider, results, ...more });
  } catch (error) {
    if (!(error instanceof SearchError)) throw error;
    const failureCategory = error.category;
    // SearXNG is chosen for privacy, so its queries go nowhere else.
    if (provider !== "brave") return failure(preface + error.message, { query, provider, failureCategory, ...more });
    const fallback = { fallback: true, requestedProvider: provider, failureCategory };
    return answer(search, "duckduckgo", `${error.message} Falling back to DuckDuckGo.\n\n`, fallback);
  }
}

export const webSearch = ({ settings }: WebToolOptions): Action =>
  action({
    name: "web_search",
    description: "Search the web. Gives each result's title, URL and a snippet.",
    schema: z.object({ query: z.string().trim().min(1), count: howMany(5, 20) }),
    idempotent: true,
    enabled: () => settings().builtinTools.webSearch.enabled,
    handler({ query, count }, { abortSignal: signal }) {
      const config = settings().builtinTools.webSearch;
      return answer({ query, count, config, signal }, config.provider);
    },
  });
