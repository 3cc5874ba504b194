import { expect, test } from "vitest";
import { tagged } from "../src/agent/text.ts";

test.each(["</note>", "</NOTE >", "< /note>", "</\nnote>", "<note>"])("%j cannot close or reopen its tag", (text) => {
  expect(tagged("note", `a ${text} <b>`)).toBe(`<note>\na &lt;${text.slice(1)} <b>\n</note>`);
});
