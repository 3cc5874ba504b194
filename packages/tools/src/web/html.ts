import { setImmediate as nextTurn } from "node:timers/promises";

export interface HtmlVisitor {
  open?(tag: string, attributes: Map<string, string>): void;
  close?(tag: string): void;
  text(text: string): void;
}

const SLICE = 32 * 1024;
const ignore = (): void => {};

/**
 * Reports tags and text as they come, letting other work run between slices. It builds no tree, since matching
 * tags costs time in the square of the nesting, which the page's author chooses.
 */
export async function scanHtml(html: string, visitor: HtmlVisitor, signal?: AbortSignal): Promise<void> {
  const { Tokenizer } = await import("htmlparser2");
  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
  let tag = "";
  let attributes = new Map<string, string>();
  let attribute = { name: "", value: "" };
  const tokenizer = new Tokenizer(
    { recognizeSelfClosing: true },
    {
      onopentagname(start, end) {
        tag = nameAt(start, end);
        attributes = new Map();
      },
      onattribname(start, end) {
        attribute = { name: nameAt(start, end), value: "" };
      },
      onattribdata(start, end) {
        attribute.value += html.slice(start, end);
      },
      onattribentity(codePoint) {
        attribute.value += String.fromCodePoint(codePoint);
      },
      onattribend: () => attributes.set(attribute.name, attribute.value),
      onopentagend: () => visitor.open?.(tag, attributes),
      onselfclosingtag() {
        visitor.open?.(tag, attributes);
        visitor.close?.(tag);
      },
      onclosetag: (start, end) => visitor.close?.(nameAt(start, end)),
      ontext: (start, end) => visitor.text(html.slice(start, end)),
      ontextentity: (codePoint) => visitor.text(String.fromCodePoint(codePoint)),
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onprocessinginstruction: ignore,
      onend: ignore,
    },
  );
  for (let start = 0; start < html.length; start += SLICE) {
    if (start > 0) await nextTurn(undefined, { signal });
    tokenizer.write(html.slice(start, start + SLICE));
  }
  tokenizer.end();
}
