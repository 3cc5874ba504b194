import { type HtmlVisitor, scanHtml } from "./html.ts";

const tags = (names: string): Set<string> => new Set(names.split(" "));
const CODE = tags("script style");
const HIDDEN = tags("noscript template svg iframe select nav aside");
/** Page chrome, except inside the content, where they hold its title and notes. */
const MARGINS = tags("header footer");
const CONTENT = tags("main article");
const PARAGRAPHS = tags("title p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl hr figure section article main");
const LINES = tags("div li tr dt dd caption figcaption address details summary form fieldset header footer center");
const CELLS = tags("td th");

class PageText implements HtmlVisitor {
  readonly pieces: string[] = [];
  /** Where each open hidden element began. It is dropped when it closes, so an unclosed one hides nothing. */
  readonly #hiddenFrom = new Map<string, number[]>();
  #inCode = false;
  #inPre = false;
  #contentDepth = 0;
  #breaks = 0;
  #space = false;

  open(tag: string): void {
    if (HIDDEN.has(tag) || (MARGINS.has(tag) && this.#contentDepth === 0)) {
      const starts = this.#hiddenFrom.get(tag) ?? [];
      starts.push(this.pieces.length);
      this.#hiddenFrom.set(tag, starts);
    }
    if (CONTENT.has(tag)) this.#contentDepth++;
    if (tag === "br") this.#breaks++;
    this.#cross(tag, true);
  }

  close(tag: string): void {
    const start = this.#hiddenFrom.get(tag)?.pop();
    if (start !== undefined && start < this.pieces.length) {
      this.pieces.length = start;
      this.#space = true;
      if (tag !== "svg") this.#breaks ||= 1;
    }
    if (CONTENT.has(tag) && this.#contentDepth > 0) this.#contentDepth--;
    this.#cross(tag, false);
  }

  text(raw: string): void {
    if (this.#inCode) return;
    const text = this.#inPre ? raw.replaceAll("\r", "") : raw.replace(/\s+/g, " ");
    const words = this.#inPre ? text : text.trim();
    this.#space ||= !this.#inPre && text.startsWith(" ");
    if (words === "") return;
    const gap = this.#breaks > 0 ? "\n".repeat(this.#breaks) : this.#space ? " " : "";
    this.pieces.push(gap + words);
    this.#breaks = 0;
    this.#space = !this.#inPre && text.endsWith(" ");
  }

  #cross(tag: string, entering: boolean): void {
    if (CODE.has(tag)) this.#inCode = entering;
    if (tag === "pre") this.#inPre = entering;
    if (PARAGRAPHS.has(tag)) this.#breaks = 2;
    if (LINES.has(tag)) this.#breaks ||= 1;
    if (CELLS.has(tag)) this.#space = true;
  }
}

/** What a reader would see of a page. `<pre>` keeps its indentation. */
export async function pageText(html: string, signal?: AbortSignal): Promise<string> {
  const page = new PageText();
  await scanHtml(html, page, signal);
  return page.pieces
    .join("")
    .replace(/\n\s*\n/g, "\n\n")
    .trim();
}
