import type { Text } from "@taskherd/core/telegram/outgoing";
import { escapeText } from "@taskherd/engine/agent/text";
import { preformatted, telegramHtml } from "./html.ts";

/** In UTF-16 units, which is never fewer than Telegram counts. */
const MAX_MESSAGE = 4096;
const BREAKS = ["\n\n", "\n", " "];
const FENCE = /^ {0,3}(`{3,}|~{3,})([^`\n]*)$/gm;
const graphemes = new Intl.Segmenter();

function lengthOfFirst(text: string): number {
  if (text.length <= MAX_MESSAGE) return text.length;
  for (const mark of BREAKS) {
    const at = text.lastIndexOf(mark, MAX_MESSAGE - mark.length);
    if (at >= MAX_MESSAGE / 2) return at + mark.length;
  }
  const at = graphemes.segment(text).containing(MAX_MESSAGE)?.index ?? 0;
  if (at >= MAX_MESSAGE / 2) return at;
  return (text.codePointAt(MAX_MESSAGE - 1) ?? 0) > 0xffff ? MAX_MESSAGE - 1 : MAX_MESSAGE;
}

/** Pieces that join to the text again. */
export function split(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const length = lengthOfFirst(text.slice(start, start + MAX_MESSAGE + 2));
    pieces.push(text.slice(start, start + length));
    start += length;
  }
  return pieces;
}

/** The line that began the code block in which this Markdown ends, or "". */
function openFence(markdown: string): string {
  let open: RegExpMatchArray | undefined;
  for (const fence of markdown.matchAll(FENCE)) {
    if (!open) open = fence;
    else if (fence[1]?.startsWith(open[1] as string) && !fence[2]?.trim()) open = undefined;
  }
  return open ? `${open[0]}\n` : "";
}

export interface Part {
  /** Exactly as it was written. */
  plain: string;
  html(): string;
}

/** The messages that a text goes out as. The source is what gets split, so that each has a plain form that fits too. */
export function partsOf({ heading, text, style }: Text): Part[] {
  const top = heading ? `${heading}\n\n` : "";
  const topHtml = escapeText(top).replace(/^.+/, "<b>$&</b>");
  let fence = "";
  const parts = split(top + text).map((plain, index) => {
    const body = index === 0 ? plain.slice(top.length) : plain;
    const markdown = fence + body;
    fence = openFence(markdown);
    const bodyHtml = (): string =>
      style === "markdown" ? telegramHtml(markdown) : (style === "code" ? preformatted : escapeText)(body);
    return { plain, html: () => (index === 0 ? topHtml : "") + bodyHtml() };
  });
  return parts.filter(({ plain }) => plain.trim());
}
