import { ask, type Hit, requireSuccess, type Search, SearchError, withoutCommands } from "./backend.ts";
import { type HtmlVisitor, scanHtml } from "./html.ts";

const HOME = "https://duckduckgo.com";
const MAX_QUERY = 499;
/** The row that closes the results, or stands in for none, offers the same search elsewhere. */
const LAST_ROW = "http://www.google.com/search?q=";
const HEADERS = {
  "content-type": "application/x-www-form-urlencoded",
  "user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
};

/** Where a result's link really leads. Undefined for an ad, or anything but a web page. */
function destination(href: string): string | undefined {
  if (!href || href.startsWith(LAST_ROW) || !URL.canParse(href, HOME)) return undefined;
  const url = new URL(href, HOME);
  if (!/^https?:$/.test(url.protocol)) return undefined;
  if (!/(^|\.)duckduckgo\.com$/.test(url.hostname)) return href.startsWith("//") ? url.href : href;
  const wrapped = url.searchParams.get("uddg");
  if (wrapped) return destination(wrapped);
  return url.pathname === "/y.js" ? undefined : url.href;
}

class ResultsPage implements HtmlVisitor {
  readonly hits = new Map<string, Hit>();
  botCheck = false;
  #sponsored = false;
  #hit: Hit | undefined;
  #field: "title" | "snippet" | undefined;

  open(tag: string, attributes: Map<string, string>): void {
    const classes = attributes.get("class")?.split(/\s+/) ?? [];
    this.botCheck ||=
      attributes.get("id") === "challenge-form" || classes.some((name) => name.startsWith("anomaly-modal"));
    if (tag === "tr") this.#sponsored = classes.includes("result-sponsored");
    if (tag === "td") this.#field = classes.includes("result-snippet") && !this.#hit?.snippet ? "snippet" : undefined;
    if (tag !== "a" || !classes.includes("result-link")) return;
    const url = this.#sponsored ? undefined : destination(attributes.get("href") ?? "");
    this.#hit = url && !this.hits.has(url) ? { title: "", url, snippet: "" } : undefined;
    if (this.#hit) this.hits.set(this.#hit.url, this.#hit);
    this.#field = "title";
  }

  close(tag: string): void {
    if (tag === "td" || (tag === "a" && this.#field === "title")) this.#field = undefined;
  }

  text(text: string): void {
    if (this.#hit && this.#field) this.#hit[this.#field] += text;
  }
}

export async function duckduckgo({ query, config, signal }: Search): Promise<Hit[]> {
  const q = withoutCommands(query);
  if (q.length > MAX_QUERY)
    throw new SearchError("unknown", `DuckDuckGo takes a query of at most ${MAX_QUERY} characters.`);
  const body = new URLSearchParams({ q }).toString();
  const response = await ask(config.duckduckgoUrl, "/lite/", { method: "POST", headers: HEADERS, body, signal });
  const page = new ResultsPage();
  await scanHtml(response.body.toString(), page, signal);
  if (page.botCheck || response.status === 202) {
    throw new SearchError("rate_limit", "DuckDuckGo answered with a bot check. Try later, or set up Brave or SearXNG.");
  }
  requireSuccess("DuckDuckGo", response);
  return [...page.hits.values()];
}
