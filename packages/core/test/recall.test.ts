import fc from "fast-check";
import { expect, test } from "vitest";
import { repeats } from "../src/memory/duplicates.ts";
import { factsIn } from "../src/memory/reply.ts";
import { matches } from "../src/search/match.ts";
import { parseQuery } from "../src/search/query.ts";
import { wordsOf } from "../src/search/words.ts";

const runs = { seed: 1, numRuns: 500 };
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 20 });

test("any part of an unspaced text finds it, and a text that lacks the part is not found", () => {
  const text = textOf("東", "京", "都", "が", "ー", "𠮷");
  fc.assert(
    fc.property(text, text, fc.nat(19), fc.integer({ min: 1, max: 4 }), (whole, other, start, length) => {
      const part = [...whole]
        .slice(start % [...whole].length)
        .slice(0, length)
        .join("");
      const query = parseQuery(part, "all");
      expect(matches(query, wordsOf(`a ${whole}。`))).toBe(true);
      expect(matches(query, wordsOf(other))).toBe(other.includes(part));
    }),
    runs,
  );
});

test("no text breaks the parser or gives a word that a tsvector would read as syntax", () => {
  const syntax = textOf("a ", '"', "(", ")", "AND ", "OR ", "NOT ", "*", "東", " ");
  fc.assert(
    fc.property(fc.oneof(syntax, fc.string({ unit: "binary" })), (text) => {
      parseQuery(text, "any");
      for (const word of wordsOf(text)) expect(word).toMatch(/^[\p{L}\p{N}\p{M}]+$/u);
    }),
    runs,
  );
});

test("where any word is enough, NOT still rules out", () => {
  const found = (text) => matches(parseQuery("tea coffee NOT milk", "any"), wordsOf(text));
  expect(["tea", "coffee and milk", "water"].map(found)).toEqual([true, false, false]);
});

test.each([
  ["NO_FACTS", []],
  ["Nothing lasting was said.\n**NO_FACTS**", []],
  ["- NO_FACTS.", []],
  ["```\nFacts:\nLikes tea\n\n3.5 is her grade\n```", ["Likes tea", "3.5 is her grade"]],
  ["Sure!\r\n* One\r\n2) Two\r\n•Three", ["One", "Two", "Three"]],
  ["- again\n".repeat(12), Array(10).fill("again")],
])("the reply %j holds the facts %j", (reply, facts) => expect(factsIn(reply)).toEqual(facts));

test.each([
  ["The user drinks café au lait daily", "the user drinks cafe au lait", true],
  ["The user does eat meat on most days of the week", "The user doesn't eat meat on most days of the week", false],
  ["She has two children at the local school", "She has three children at the local school", false],
  ["用户每天早上喜欢在家里喝咖啡和看报纸", "用户每天早上不喜欢在家里喝咖啡和看报纸", false],
  ["Likes tea", "Likes green tea from Japan", false],
])("whether %j repeats %j", (fact, known, expected) => expect(repeats(fact, known)).toBe(expected));
