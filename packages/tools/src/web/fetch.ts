import { TextDecoder } from "node:util";
import type { HttpResponse } from "@taskherd/core/net/exchange";
import { type Action, action } from "@taskherd/engine/actions/action";
import { failure, reply } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { pageText } from "./page-text.ts";
import type { WebToolOptions } from "./tools.ts";

const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; taskherd)",
  accept: "text/html, application/xhtml+xml, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
};
const HTML_TYPE = /^(text\/html|application\/xhtml\+xml)$/;
const TEXT_TYPE = /^text\/|[/+-](json|ndjson|jsonl|xml|yaml|toml|javascript|ecmascript|sql|sh)$/;
const BYTE_ORDER_MARKS = { efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" };
const ERROR_EXCERPT = 500;

/** In the order that browsers trust them: byte order mark, header, the document's own declaration. */
export function decoderFor({ body, headers }: HttpResponse, markup: boolean): TextDecoder {
  const labels = [
    Object.entries(BYTE_ORDER_MARKS).find(([mark]) => body.toString("hex", 0, 3).startsWith(mark))?.[1],
    /charset\s*=\s*["']?([\w:.-]+)/i.exec(headers["content-type"] ?? "")?.[1],
    markup &&
      /<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w:.-]+)/i.exec(body.toString("latin1", 0, 2048))?.[1],
  ];
  for (const label of labels) {
    try {
      if (label) return new TextDecoder(label);
    } catch {
      // An unknown label says nothing; the next source may.
    }
  }
  return new TextDecoder();
}

/** Undefined for binary content. */
async function textOf(response: HttpResponse, type: string, signal: AbortSignal): Promise<string | undefined> {
  if (type ? !TEXT_TYPE.test(type) : response.body.includes(0)) return undefined;
  const html = type ? HTML_TYPE.test(type) : /^\s*<(!doctype html|html)/i.test(response.body.toString("utf8", 0, 256));
  // `stream` leaves out a character that the size limit split, and avoids Node's wrong shortcut for windows-1252.
  const text = decoderFor(response, html || type.endsWith("xml")).decode(response.body, { stream: true });
  return html ? pageText(text, signal) : text;
}

/** Never ends on half of a surrogate pair. */
const cut = (text: string, length: number): string => text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

export const webFetch = ({ http, settings }: WebToolOptions): Action =>
  action({
    name: "web_fetch",
    description: "Fetch a public web page as plain text. JSON and other text come back unchanged.",
    schema: z.object({
      url: z.string().describe("An http or https URL"),
      maxLength: z.int().min(1).default(50_000).describe("How many characters to return at most"),
    }),
    idempotent: true,
    enabled: () => settings().builtinTools.webFetch.enabled,
    async handler({ url, maxLength }, { abortSignal: signal }) {
      const response = await http.request(url, { headers: HEADERS, followRedirects: true, signal });
      const { status } = response;
      const contentType = (response.headers["content-type"] ?? "").replace(/;.*/, "").trim().toLowerCase();
      const whole = await textOf(response, contentType, signal);
      if (status < 200 || status > 299) {
        return failure(`${url} answered HTTP ${status}.\n${cut(whole ?? "", ERROR_EXCERPT)}`.trim(), { url, status });
      }
      if (whole === undefined) {
        return failure(`${url} is ${contentType || "binary"}, and web_fetch reads only text.`, { url, contentType });
      }
      const text = cut(whole, maxLength);
      const truncated = response.truncated || text.length < whole.length;
      const total = `${response.truncated ? "more than " : ""}${whole.length}`;
      const notice = truncated ? `\n\n[Truncated: showing ${text.length} of ${total} characters.]` : "";
      return reply(text + notice || "(the page has no text)", { url, length: text.length, truncated, contentType });
    },
  });
