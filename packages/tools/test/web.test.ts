import { gzipSync } from "node:zlib";
import { settings } from "@taskherd/contract/settings";
import { GuardedHttp } from "@taskherd/core/net/http";
import { describe, expect, test } from "vitest";
import { serve } from "../../core/test/loopback.ts";
import { pageText } from "../src/web/page-text.ts";
import { webTools } from "../src/web/tools.ts";
import { caller, refusal } from "./calls.ts";

/** Every backend points at `server`, so no test can reach a real one. */
function toolsOn(server, webSearch = {}, webFetch = {}) {
  const urls = { braveUrl: server.url, duckduckgoUrl: server.url, searxngUrl: `${server.url}//` };
  const current = settings.parse({ builtinTools: { webFetch, webSearch: { ...urls, ...webSearch } } });
  return caller(webTools({ http: new GuardedHttp(server.host), settings: () => current }));
}

async function fetchOf(body, headers, { status = 200, maxLength } = {}) {
  const server = await serve((_request, response) => response.writeHead(status, headers).end(body));
  return toolsOn(server)("web_fetch", { url: server.url, maxLength });
}

describe("page text", () => {
  test.each([
    ["<p>a  <b>b</b>\n c</p><p></p><p>d&amp;e&nbsp;&#x1F600;</p>", "a b c\n\nd&e 😀"],
    ["<script>if (a<b) '<p>x'</script><style>p{}</style><!-- c --><noscript><p>n</p></noscript>t", "t"],
    [
      "<header>site</header><nav><nav>a</nav>b</nav><article><header>Title</header>Body</article><footer>f</footer>",
      "Title\nBody",
    ],
    ["<ul><li>a<li>b</ul>c<br>d<br><br><br><br>e", "a\nb\n\nc\nd\n\ne"],
    ["<TABLE><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></TABLE>", "a b\nc"],
    ["x<pre>if a:\r\n  b</pre>", "x\n\nif a:\n  b"],
    ["<nav>menu<p>never closed", "menu\n\nnever closed"],
    ["<script src='a.js'/>text", "text"],
  ])("%s", async (html, text) => expect(await pageText(html)).toBe(text));

  test.each(["<div>", "<nav>", "<a b=", "<pre>\n ", "<br>", "&amp", "</x><i>"])(
    "2 MB of %j lets other work run",
    async (piece) => {
      let turns = 0;
      const count = () => {
        turns++;
        next = setImmediate(count);
      };
      let next = setImmediate(count);
      expect(await pageText(`start${piece.repeat(2e6 / piece.length)}`)).toMatch(/^start/);
      clearImmediate(next);
      expect(turns).toBeGreaterThan(50);
    },
  );
});

describe("web_fetch", () => {
  test.each([
    ["text/plain; charset=ISO-8859-1", Buffer.from("caf\xe9 \x80", "latin1"), "café €"],
    ['text/html; charset="Shift_JIS"', Buffer.from("93fa967b", "hex"), "日本"],
    ["text/html", Buffer.from("<meta charset=windows-1251><p>\xe4\xe0", "latin1"), "да"],
    ["text/plain; charset=utf-8", Buffer.from("\ufeffwide", "utf16le"), "wide"],
    ["text/plain; charset=nonsense", "é", "é"],
    ["Application/LD+JSON", '{"a":  "<b>"}', '{"a":  "<b>"}'],
    ["application/xhtml+xml", "<p>a</p>", "a"],
    ["", "<!DOCTYPE html><p>a</p>", "a"],
  ])("reads %s", async (type, body, text) => expect((await fetchOf(body, { "content-type": type })).text).toBe(text));

  test("refuses binary types and reports statuses", async () => {
    expect(await fetchOf("%PDF", { "content-type": "application/pdf" })).toMatchObject(refusal(/application\/pdf/));
    expect(await fetchOf("a\0b", {})).toMatchObject(refusal(/binary/));
    expect(await fetchOf("gone", {}, { status: 404 })).toMatchObject({
      ...refusal(/404.*\ngone/),
      details: { status: 404 },
    });
  });

  test("cuts long text and compression bombs, and says so", async () => {
    expect(await fetchOf("ab😀", {}, { maxLength: 3 })).toMatchObject({
      text: expect.stringMatching(/^ab\n\n\[Truncated/),
      details: { length: 2, truncated: true },
    });
    const bomb = await fetchOf(gzipSync(Buffer.alloc(2 ** 25, "a")), { "content-encoding": "gzip" });
    expect(bomb.text).toMatch(/50000 of more than 5242880/);
  });

  test("refuses a redirect to a private address", async () => {
    const inner = await serve((_request, response) => response.end());
    const outer = await serve((_request, response) => response.writeHead(302, { location: inner.url }).end());
    expect(await toolsOn(outer)("web_fetch", { url: outer.url })).toMatchObject(refusal(/not a public address/));
    expect(inner.connections).toBe(0);
  });
});

describe("web_search", () => {
  const LITE = `<table>
    <tr class="result-sponsored"><td><a class="result-link" href="https://ad.example/">Ad</a></td></tr>
    <tr><td><a class="result-link" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fduckduckgo.com%2Fy.js%3Fad">Ad</a></td></tr>
    <tr><td class="result-snippet">Buy</td></tr>
    <tr><td><a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D1&amp;rut=9" class='result-link'>A &amp; B</a></td></tr>
    <tr><td><a class='result-link' href='https://b.example/'>Two</a></td></tr>
    <tr><td class='result-snippet'> An <b>anomaly-modal</b>
      explained </td></tr>
    <tr><td><a class='result-link' href='https://b.example/'>Again</a></td></tr><tr><td class='result-snippet'>x</td></tr>
    <tr><td><a class='result-link' href='http://www.google.com/search?q=a'>EOF</a></td></tr>`;
  const backends = (status, body, lite = LITE) =>
    serve((request, response) =>
      request.url === "/lite/" ? response.end(lite) : response.writeHead(status).end(JSON.stringify(body)),
    );
  const search = (server, config, args) => toolsOn(server, config)("web_search", { query: "a&b é", ...args });
  const BRAVE = { provider: "brave", braveSearchApiKey: "MARKER" };

  test("DuckDuckGo", async () => {
    const server = await backends();
    expect((await search(server)).details.results).toEqual([
      { title: "A & B", url: "https://a.example/?x=1", snippet: "" },
      { title: "Two", url: "https://b.example/", snippet: "An anomaly-modal explained" },
    ]);
    const headers = { "user-agent": expect.stringMatching(/^Mozilla/) };
    expect(server.requests).toMatchObject([{ method: "POST", body: "q=a%26b+%C3%A9", headers }]);
  });

  test("Brave", async () => {
    const results = [{ title: "T", url: "https://a.example/", description: "<strong>a</strong> &amp; b" }];
    const server = await backends(200, { web: { results } });
    expect((await search(server, BRAVE, { count: 3 })).text).toBe("1. T\n   https://a.example/\n   a & b");
    const headers = { "x-subscription-token": "MARKER", accept: "application/json" };
    expect(server.requests).toMatchObject([{ url: "/res/v1/web/search?q=a%26b+%C3%A9&count=3", headers }]);
    expect((await search(await backends(200, {}), BRAVE)).text).toMatch(/^No results/);
  });

  test.each([
    [401, "auth", 1],
    [422, "auth", 1],
    [429, "rate_limit", 3],
    [503, "server_error", 3],
    [400, "unknown", 1],
  ])("Brave's %i falls back to DuckDuckGo", async (status, failureCategory, tries) => {
    const server = await backends(status, { error: { code: "SUBSCRIPTION_TOKEN_INVALID", detail: "MARKER" } });
    const result = await search(server, BRAVE);
    const fallback = { fallback: true, requestedProvider: "brave", failureCategory };
    expect(result.details).toMatchObject({ provider: "duckduckgo", count: 2, ...fallback });
    expect(server.requests).toHaveLength(tries + 1);
    expect(JSON.stringify([result, server.requests.at(-1)])).not.toContain("MARKER");
  });

  test("a missing key and then a bot check are both reported", async () => {
    const server = await backends(200, {}, '<form id="challenge-form">');
    expect(await search(server, { provider: "brave" })).toMatchObject(refusal(/no API key.*bot check/s));
  });

  test("SearXNG keeps the first results and never falls back", async () => {
    const results = ["a", "b"].map((name) => ({ title: name, url: `https://${name}.example/`, content: "c" }));
    const server = await backends(200, { results });
    expect((await search(server, { provider: "searxng" }, { count: 1 })).text).toBe(
      "1. a\n   https://a.example/\n   c",
    );
    expect(server.requests[0].url).toBe("/search?q=a%26b+%C3%A9&format=json");

    const closed = await backends(403, {});
    expect(await search(closed, { provider: "searxng" })).toMatchObject(refusal(/search\.formats/));
    expect(await search(closed, { provider: "searxng", searxngUrl: "" })).toMatchObject(refusal(/no URL/));
    expect(closed.requests).toHaveLength(1);
  });

  test("SearXNG's failed engines are an error only if there are no results", async () => {
    const unresponsive_engines = [["brave", "too many requests"]];
    const answer = async (body) => search(await backends(200, body), { provider: "searxng" });
    expect(await answer({ results: [], unresponsive_engines })).toMatchObject(refusal(/brave: too many requests/));
    expect((await answer({ results: [], unresponsive_engines: [] })).text).toMatch(/^No results/);
    expect((await answer({ results: [{ url: "https://a.example/" }], unresponsive_engines })).details.count).toBe(1);
  });

  test.each(["duckduckgo", "searxng"])("%s gets no commands, and cannot send a search elsewhere", async (provider) => {
    const elsewhere = await backends(200, { results: [] });
    const server = await serve(({ url }, response) =>
      response.writeHead(302, { location: url === "/moved" ? elsewhere.url : "/moved" }).end(),
    );
    const result = await search(server, { provider }, { query: "!! css !important :is a < b!" });
    expect(result).toMatchObject(refusal(/redirected the search/));
    expect([server.requests.length, elsewhere.connections]).toEqual([2, 0]);
    const [{ url, body }] = server.requests;
    expect(new URLSearchParams(body || url.split("?")[1]).get("q")).toBe("'!!' css '!important' ':is' a < b!");
  });

  test("a query that a backend would refuse is not sent to it", async () => {
    const server = await backends(200, {});
    expect((await search(server, BRAVE, { query: "a ".repeat(51) })).text).toMatch(/50 words.*Falling back/);
    expect(await search(server, BRAVE, { query: "a".repeat(500) })).toMatchObject(refusal(/400 char.*499 char/s));
    expect(server.requests).toMatchObject([{ url: "/lite/" }]);
  });

  test("tools that are turned off refuse calls", async () => {
    const server = await backends();
    const call = toolsOn(server, { enabled: false }, { enabled: false });
    expect(await call("web_search", { query: "a" })).toMatchObject(refusal(/not available/));
    expect(await call("web_fetch", { url: server.url })).toMatchObject(refusal(/not available/));
  });
});
