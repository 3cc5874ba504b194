import { TextDecoder } from "node:util";
import type { HttpResponse } from "./exchange.ts";

const BYTE_ORDER_MARKS = { efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" };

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
