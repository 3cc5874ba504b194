import { decoderFor } from "@taskherd/core/net/charset";
import type { HttpResponse } from "@taskherd/core/net/exchange";
import { type Action, action } from "@taskherd/engine/actions/action";
import { failure, reply } from "@taskherd/engine/actions/results";
import { startOf } from "@taskherd/engine/actions/tool-result";
import { z } from "zod";
import { pageText } from "./page-text.ts";
import type { WebToolOptions } from "./tools.ts";

const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; taskherd)",
  accept: "text/html, application/xhtml+xml, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
};
const HTML_TYPE = /^(text\/html|application\/xhtml\+xml)$/;
const TEXT_TYPE = /^text\/|[/+-](json|ndjson|jsonl|xml|yaml|toml|javascript|ecmascript|sql|sh)$/;
const ERROR_EXCERPT = 500;

/** Undefined for binary content. */
async function textOf(response: HttpResponse, type: string, signal: AbortSignal): Promise<string | undefined> {
  if (type ? !TEXT_TYPE.test(type) : response.body.includes(0)) return undefined;
  const html = type ? HTML_TYPE.test(type) : /^\s*<(!doctype html|html)/i.test(response.body.toString("utf8", 0, 256));
  // `stream` leaves out a character that the size limit split, and avoids Node's wrong shortcut for windows-1252.
  const text = decoderFor(response, html || type.endsWith("xml")).decode(response.body, { stream: true });
  return html ? pageText(text, signal) : text;
}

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
        return failure(`${url} answered HTTP ${status}.\n${startOf(whole ?? "", ERROR_EXCERPT)}`.trim(), {
          url,
          status,
        });
      }
      if (whole === undefined) {
        return failure(`${url} is ${contentType || "binary"}, and web_fetch reads only text.`, { url, contentType });
      }
      const text = startOf(whole, maxLength);
      const truncated = response.truncated || text.length < whole.length;
      const total = `${response.truncated ? "more than " : ""}${whole.length}`;
      const notice = truncated ? `\n\n[Truncated: showing ${text.length} of ${total} characters.]` : "";
      return reply(text + notice || "(the page has no text)", { url, length: text.length, truncated, contentType });
    },
  });
