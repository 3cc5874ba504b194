import { expect, it } from "vitest";
import { checkOutput, checkText, schemaProblem } from "../src/agent/output-schema.ts";
import { agent, entries, lastMessages } from "./agent-fixtures.ts";

const schema = { type: "object", properties: { label: { enum: ["spam", "ham"] } }, required: ["label"] };

it.each([
  '{"label":"ham"}',
  '\ufeff {"label":"ham"}\r\n',
  '```json\r\n{"label":"ham"}\r\n```',
  'Here it is:\n```JSON\n{"label":"ham"}\n```\nAnything else?',
  '```\n{"label":"ham"}\n```',
])("reads the final text %j", async (text) => {
  const host = agent({ model: [text], spec: { output_schema: schema } });
  expect((await host.run()).output).toEqual({ label: "ham" });
  expect(lastMessages(host)[0].text).toContain(JSON.stringify(schema));
});

it("sends a mismatch back three times at most", async () => {
  const wrong = ["prose", "{}", '{"label":"eggs"}'];
  const host = agent({ model: [...wrong, '{"label":"spam"}'], spec: { output_schema: schema } });
  expect((await host.run()).output).toEqual({ label: "spam" });
  expect(lastMessages(host).at(-1).text).toMatch(/output\/label.*\["spam","ham"\]/);
  const hopeless = agent({ model: [...wrong, "[]"], spec: { output_schema: schema } });
  expect(await hopeless.run()).toMatchObject({ error: { code: "invalid_output" }, result: "[]" });
  expect(entries(hopeless, "output.rejected")).toHaveLength(3);
});

it.each([
  [{ type: "string", format: "email" }, "a@example.com", "nobody"],
  [{ $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "number" }] }, [1], ["x"]],
  [{ items: [{ type: "number" }] }, [1], ["x"]],
  [{ $schema: "https://json-schema.org/draft/2020-12/schema", prefixItems: [{ type: "number" }] }, [1], ["x"]],
  [{ properties: { a: { pattern: "^a$" }, b: { pattern: "^\\u0062$" } } }, { a: "a", b: "b" }, { a: "a", b: "a" }],
  [{ pattern: "^(a+)+$" }, "aaa", `${"a".repeat(5000)}!`],
  [{ $id: "same", $defs: { n: { type: "null" } }, $ref: "#/$defs/n" }, null, 1],
  [{ $id: "same", $async: true, type: "boolean" }, false, 1],
  [{ required: ["constructor"] }, { constructor: 1 }, {}],
])("checks against %j", (given, right, wrong) => {
  expect(schemaProblem(given)).toBeUndefined();
  expect(checkOutput(given, right)).toEqual({ output: right });
  expect(checkOutput(given, wrong).problem).toContain("must");
});

it("takes a string for JSON only where that was meant", () => {
  expect(checkOutput({}, "12")).toEqual({ output: "12" });
  expect(checkText({}, "12")).toEqual({ output: 12 });
  expect(checkText({ type: "string" }, "12\n")).toEqual({ output: "12" });
  expect(checkText({}, `${"[".repeat(100)}${"]".repeat(100)}`).output).toBeTypeOf("string");
});

it.each([
  [{ type: "text" }, /schema\/type/],
  [{ $ref: "other.json" }, /other\.json/],
  [{ $ref: "#" }, /stack/],
  [{ pattern: "(?=a)" }, /look-around/],
  [{ $schema: "http://json-schema.org/draft-04/schema#" }, /draft 7 or 2020-12/],
])("says why %j is no schema", (given, why) => {
  expect(schemaProblem(given)).toMatch(why);
});

it("refuses a schema whose references multiply without bound", () => {
  const level = (n) => (n === 50 ? { type: "null" } : { allOf: Array(2).fill({ $ref: `#/$defs/${n + 1}` }) });
  const $defs = Object.fromEntries(Array.from({ length: 51 }, (_, n) => [n, level(n)]));
  expect(schemaProblem({ $defs, $ref: "#/$defs/0" })).toMatch(/timed out/);
});
