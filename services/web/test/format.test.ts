import { expect, test } from "vitest";
import { plainLine } from "../src/lib/format.ts";

test.each([
  ["Refunded **$184.00**.\n\n- See `replies/a.md`", "Refunded $184.00. See replies/a.md"],
  ["## Plan\r\n> *Soon*, ~~not~~ [here](https://example.com)", "Plan Soon, not here"],
  ["```js\nrun()\n```", "run() "],
  ["2 * 3 * 4, a**b, snake_case and `src/**/*.ts`", "2 * 3 * 4, a**b, snake_case and src/**/*.ts"],
])("a line of Markdown loses its marks and nothing else: %j", (markdown, line) => {
  expect(plainLine(markdown)).toBe(line);
});
