import { escapeAttribute, escapeText } from "@taskherd/engine/agent/text";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";

const LINKABLE = /^(https?:\/\/|mailto:)/i;
const STYLES = { strong: "b", em: "i", del: "s" };

export function preformatted(text: string, language = ""): string {
  const code = escapeText(text);
  return /^[\w+#-]+$/.test(language)
    ? `<pre><code class="language-${language}">${code}</code></pre>`
    : `<pre>${code}</pre>`;
}

/** What is around a token. Telegram lets no style or link hold code, and no quote hold a quote. */
interface Around {
  tags: string[];
  quoted: boolean;
  indent: string;
}

/** Tags go around each run of text, so that code can step out of them. */
const styled = (text: string, { tags }: Around): string =>
  tags.reduceRight((inner, tag) => `<${tag}>${inner}</${tag.split(" ")[0]}>`, escapeText(text));

function within(around: Around, tag: string): Around {
  const others = around.tags.filter((each) => each.split(" ")[0] !== tag.split(" ")[0]);
  return { ...around, tags: [...others, tag] };
}

const inline = (tokens: Token[], around: Around): string => tokens.map((token) => render(token, around)).join("");

const blocks = (tokens: Token[], around: Around, gap = "\n\n"): string =>
  tokens
    .map((token) => render(token, around))
    .filter(Boolean)
    .join(gap);

function list({ items, ordered, start }: Tokens.List, around: Around): string {
  const lines = items.map((item, index) => {
    const mark = item.task ? (item.checked ? "☑" : "☐") : ordered ? `${Number(start) + index}.` : "•";
    return `${around.indent}${mark} ${blocks(item.tokens, { ...around, indent: `${around.indent}  ` }, "\n")}`;
  });
  return lines.join("\n");
}

function render(given: Token, around: Around): string {
  const token = given as MarkedToken;
  switch (token.type) {
    case "space":
    case "checkbox":
      return "";
    case "br":
      return "\n";
    case "paragraph":
      return inline(token.tokens, around);
    case "text":
      return token.tokens ? inline(token.tokens, around) : styled(token.text, around);
    case "escape":
      return styled(token.text, around);
    case "heading":
      return inline(token.tokens, within(around, "b"));
    case "strong":
    case "em":
      return inline(token.tokens, within(around, STYLES[token.type]));
    case "del":
      // One tilde means "about" or a home folder far more often than a deletion.
      return token.raw.startsWith("~~") ? inline(token.tokens, within(around, STYLES.del)) : styled(token.raw, around);
    case "codespan":
      return `<code>${escapeText(token.text)}</code>`;
    case "code":
      return preformatted(token.text, token.lang);
    case "table":
      return preformatted(token.raw.trimEnd());
    case "link": {
      const showsAsLink = LINKABLE.test(token.href) && token.tokens.some(({ type }) => type !== "codespan");
      return showsAsLink
        ? inline(token.tokens, within(around, `a href="${escapeAttribute(token.href)}"`))
        : styled(token.raw, around);
    }
    case "blockquote": {
      const quote = blocks(token.tokens, { ...around, quoted: true });
      return around.quoted ? quote : `<blockquote>${quote}</blockquote>`;
    }
    case "list":
      return list(token, around);
    default:
      return styled(token.raw.replace(/\n+$/, ""), around);
  }
}

/** Markdown in the HTML that Telegram knows. What it has no tag for, HTML included, stays as it was written. */
export function telegramHtml(markdown: string): string {
  try {
    return blocks(new Lexer().lex(markdown), { tags: [], quoted: false, indent: "" });
  } catch (error) {
    // Thousands of nested quotes or lists overflow the stack.
    if (error instanceof RangeError) return escapeText(markdown);
    throw error;
  }
}
