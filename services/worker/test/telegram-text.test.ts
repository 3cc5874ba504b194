import fc from "fast-check";
import { expect, test } from "vitest";
import { visibleText } from "#harness/telegram";
import { telegramHtml } from "../src/telegram/html.ts";
import { partsOf, split } from "../src/telegram/parts.ts";

test.each([
  ["Saved my_file.txt (2 < 3) & more!", "Saved my_file.txt (2 &lt; 3) &amp; more!"],
  ["# Plan\n\n*a* **b `c`** ~~d~~", "<b>Plan</b>\n\n<i>a</i> <b>b </b><code>c</code> <s>d</s>"],
  ["from ~5 to~ 2 * 3 * 4", "from ~5 to~ 2 * 3 * 4"],
  [
    '[a](https://x.test/?q="&b) [b](tg://user?id=1)',
    '<a href="https://x.test/?q=&quot;&amp;b">a</a> [b](tg://user?id=1)',
  ],
  ["<b>raw</b> &lt;", "&lt;b&gt;raw&lt;/b&gt; &amp;lt;"],
  ["```ts\na < b\n```", '<pre><code class="language-ts">a &lt; b</code></pre>'],
  ["3. a\n   - b\n     - c\n4. d\n\n- [x] e", "3. a\n  • b\n    • c\n4. d\n\n☑ e"],
  ["- a\n  - b\n    ```\n    1. code\n    2. code\n    ```", "• a\n  • b\n<pre>1. code\n2. code</pre>"],
  ["> a\n> > b", "<blockquote>a\n\nb</blockquote>"],
  ["| a |\n|---|\n| 1 |", "<pre>| a |\n|---|\n| 1 |</pre>"],
  ["[1]: https://x.test", "[1]: https://x.test"],
])("Markdown becomes Telegram's HTML: %j", (markdown, html) => {
  expect(telegramHtml(markdown)).toBe(html);
});

const marks = [
  "*",
  "**",
  "_",
  "`",
  "```",
  "~~",
  "\n",
  "\n\n",
  "> ",
  "- ",
  "1. ",
  "# ",
  "[",
  "](https://x.test)",
  "|",
  "\\",
];
const markdown = fc
  .array(fc.constantFrom(...marks, "<", "<b>", "&", '"', " ", "    ", "Q", "😀"), { maxLength: 60, size: "max" })
  .map((pieces) => pieces.join(""));

test("any Markdown gives HTML that Telegram can parse", () => {
  fc.assert(
    fc.property(markdown, (text) => void visibleText(telegramHtml(text))),
    { seed: 1, numRuns: 3000, examples: [[">".repeat(4096)], ["- ".repeat(2048)], ["*a ".repeat(1300)]] },
  );
});

test("pieces fit, keep characters whole and join to the text", () => {
  const run = fc.tuple(fc.constantFrom("a", "😀", "👩‍👩‍👧", "\u0301", "word ", "\n"), fc.nat(5000));
  const holds = (runs) => {
    const text = runs.map(([unit, times]) => unit.repeat(times)).join("");
    const pieces = split(text);
    return pieces.join("") === text && pieces.every((piece) => piece.length <= 4096 && piece.isWellFormed());
  };
  fc.assert(fc.property(fc.array(run, { maxLength: 4 }), holds), { seed: 1, numRuns: 200 });
});

test("a code block that is split goes on as code, under a heading that stays text", () => {
  const text = `\`\`\`py\n${"a_b_ = *c*\n".repeat(500)}\`\`\`\n*end*`;
  const [first, second] = partsOf({ heading: "<x> *y*\n1 min", text, style: "markdown" }).map(({ html }) => html());
  expect(first).toMatch(/^<b>&lt;x&gt; \*y\*<\/b>\n1 min\n\n<pre><code class="language-py">a_b_/);
  expect(second).toMatch(/^<pre><code class="language-py">a_b_ = \*c\*\n.*<\/pre>\n\n<i>end<\/i>$/s);
});
