import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { firstState } from "../../src/workflow/input.ts";
import { parseWorkflow } from "../../src/workflow/parse.ts";
import { describeProblem } from "../../src/workflow/problem.ts";
import { workflowJsonSchema } from "../../src/workflow/schema.ts";
import { hostOf } from "./support.ts";

const actionNames = ["echo", "file.read"];
const problemsOf = (text) =>
  parseWorkflow(text)
    .problems({ isAction: (name) => actionNames.includes(name), actionNames })
    .map(describeProblem);

const SAMPLE = `name: café
variables: { limit: 2 }
input_schema:
  größe: { type: int, default: 3, min: 1 }
nodes:
  - name: prüfen
    uses: echo
    with: &shared
      text: |
        Größe {{ state.größe }}
        Ende
  - { name: groß, uses: echo, with: { <<: *shared, big: true }, output: said }
edges:
  - { from: __start__, to: prüfen }
  - { from: prüfen, to: groß, when: "state.größe > variables.limit" }
  - { from: prüfen, to: __end__ }
`;

test("every problem is reported at once, with its line and column", () => {
  const text = `nodes:
  - name: a
    uses: file.raed
    ouput: x
  - name: a
    run: print(1)
  - name: __end__
    uses: echo
    with: { deep: [{ text: "{{ state.x | nope }}" }] }
    fail_fast: 3
  - { name: ask, uses: llm.call, with: { messages: "{{ secrets.KEY }}" }, goto: asks }
edges:
  - { from: a, to: ghost, when: "state.x >" }
  - { from: ask, to: a, type: parallel }
config: { interrupt_before: [nobody] }
`;
  expect(problemsOf(text)).toEqual(
    [
      '3:11: nodes[0].uses: unknown action "file.raed". Did you mean "file.read"?',
      '4:5: nodes[0].ouput: unknown field "ouput". Did you mean "output"?',
      '5:11: nodes[1].name: duplicate node name "a"',
      "6:5: nodes[1].run: inline code is not supported",
      '7:11: nodes[2].name: the name "__end__" is reserved',
      '9:28: nodes[2].with.deep[0].text: unknown filter "nope"',
      "10:16: nodes[2].fail_fast: Invalid input: expected boolean",
      '10:16: nodes[2].fail_fast: "fail_fast" needs type: dynamic_parallel',
      '11:52: nodes[3].with.messages: secrets can be used only in "with", and not for a model',
      '11:81: nodes[3].goto: there is no node named "asks". Did you mean "ask"?',
      '13:20: edges[0].to: there is no node named "ghost"',
      "13:33: edges[0].when: bad expression",
      '14:5: edges[1]: a parallel edge needs "fan_in"',
      '15:30: config.interrupt_before[0]: there is no node named "nobody"',
    ].map((start) => expect.stringContaining(start)),
  );
});

const bomb = (line) =>
  `nodes: [{ name: a }]\nvariables:\n  l0: &l0 { a: lol }\n${Array.from({ length: 60 }, (_, n) => `  l${n + 1}: &l${n + 1} ${line(`*l${n}`)}`).join("\n")}`;
const two = "nodes: [{ name: a }, { name: b }, { name: j, fan_in: true }]\nedges:\n";

test.each([
  ["an empty file", "", "a workflow is a mapping"],
  ["no nodes", "name: x", "nodes: is required"],
  ["a tab", "nodes:\n\t- name: a", "2:1: Tabs"],
  ["a no-break space", "nodes:\n\u00a0\u00a0x: 1", "other than a plain space"],
  ["a no-break space after a key", "name:\u00a0x\nnodes: [{ name: a }]", "1:6: this looks like a space"],
  ["a Markdown fence", "```yaml\nnodes: [{ name: a }]\n```", "1:1: remove the Markdown fence"],
  ["a repeated key", "nodes: [{ name: a, name: b }]", '1:20: the key "name" appears twice'],
  ["an unquoted template", "nodes:\n- name: a\n  uses: echo\n  with:\n    x: {{ state.x }}", "put it in quotes"],
  ["two documents", "nodes: [{ name: a }]\n---\nname: b", "a second document"],
  ["an alias bomb", bomb((alias) => `[${alias}, ${alias}, ${alias}]`), "aliases expanded"],
  ["a bomb of merges", bomb((alias) => `{ a: { <<: ${alias} }, b: { <<: ${alias} } }`), "aliases expanded"],
  ["an alias inside its anchor", "nodes: &a [*a]", "no anchor &a"],
  ["deep brackets", `nodes: ${"[".repeat(500_000)}`, "nests deeper"],
  ["deep dashes", `nodes:\n${"- ".repeat(200_000)}x`, "nests deeper"],
  ["a huge file", "#".repeat(2 ** 20 + 1), "1 MiB"],
  ["a flood of values", `variables: { a: [${"1,".repeat(100_000)}] }`, "tokens"],
  ["a huge pattern", `nodes: [{ name: a }]\ninput_schema: { x: { pattern: '${"a{1000}".repeat(11)}' } }`, "too large"],
  ["a look-ahead", "nodes: [{ name: a }]\ninput_schema: { x: { pattern: '(?=a)' } }", "RE2"],
  ["a wrong default", "nodes: [{ name: a }]\ninput_schema: { x: { type: int, default: many } }", "whole number"],
  ["two plain edges", `${two}- { from: a, to: b }\n- { from: a, to: j }`, "never taken"],
  ["a join that is none", `${two}- { from: a, to: j, type: parallel, fan_in: b }`, "needs fan_in: true"],
  [
    "a branch that recurses",
    `${two}- { from: a, to: b, type: parallel, fan_in: j }\n- { from: b, to: a }`,
    "lead back",
  ],
  ["a fan-out over nothing", "nodes: [{ name: a, type: dynamic_parallel, uses: echo }]", 'needs "items"'],
])("%s is refused", (_name, text, message) => {
  expect(problemsOf(text).join("\n")).toContain(message);
  expect(parseWorkflow(text).workflow).toBeUndefined();
});

test.each([
  ["clean", SAMPLE],
  ["with a BOM", `\uFEFF${SAMPLE}`],
  ["with CRLF", SAMPLE.replaceAll("\n", "\r\n")],
  ["with CR", SAMPLE.replaceAll("\n", "\r")],
  ["with stray spaces", SAMPLE.replace(/(prüfen|echo| }|:)$/gm, "$1  ").replace("to: groß", 'to: " groß "')],
  ["with decomposed accents", SAMPLE.normalize("NFD")],
  ["with an empty name", SAMPLE.replace("name: café", "name:")],
  ["between document marks", `---\n${SAMPLE}\n---\n`],
])("a file %s gives the same result", async (_name, text) => {
  const { output } = await hostOf(text).run();
  expect(output).toEqual({ größe: 3, text: "Größe 3\nEnde\n", said: { text: "Größe 3\nEnde\n", big: true } });
});

test("a long id and a date keep their spelling", async () => {
  const { output } = await hostOf("nodes: [{ name: a, output: { id: 12345678901234567890, day: 2030-01-31 } }]").run();
  expect(output).toEqual({ id: "12345678901234567890", day: "2030-01-31" });
});

describe("input_schema", () => {
  const { input } = parseWorkflow(`nodes: [{ name: a }]
input_schema:
  count: { type: int, required: true, min: 1, max: 9 }
  ratio: { type: float, default: 0.5 }
  on: { type: bool }
  code: { type: str, pattern: "^(a+)+$", max_length: 99 }
  size: { choices: [s, m] }
  rows: { type: list, min_length: 1, items: { type: dict, properties: { id: { type: int, required: true } } } }
`).workflow;

  test("coerces strings and fills in defaults", () => {
    expect(firstState(input, { count: " 7 ", on: "Yes", rows: '[{"id": "1"}]', extra: "1" })).toEqual({
      state: { count: 7, ratio: 0.5, on: true, rows: [{ id: 1 }], extra: "1" },
      problems: [],
    });
  });

  test("names every fault", () => {
    const given = { count: 10, ratio: "1,5", on: "", code: `${"a".repeat(60)}!`, size: "l", rows: [{}] };
    expect(firstState(input, given).problems).toEqual([
      "input.count must be at most 9",
      'input.ratio must be a number, such as 1200.5, not "1,5"',
      'input.on must be true or false, not ""',
      "input.code must match ^(a+)+$",
      'input.size must be one of ["s","m"]',
      "input.rows.0.id is required",
    ]);
  });
});

test("the schema for editors accepts a workflow and refuses a misspelt field", () => {
  const validate = new Ajv({ strict: false }).compile(workflowJsonSchema());
  expect(validate(parse(SAMPLE, { merge: true }))).toBe(true);
  expect(validate({ nodes: [{ name: "a", use: "echo" }] })).toBe(false);
});

test("a damaged file gives located problems, or runs to an end", async () => {
  const marks = [
    ..."-:[]{}&*!|>'\"#?,\n\t ",
    "<<: ",
    "__proto__: ",
    "*shared",
    "{{",
    "null",
    "!!set ",
    "!!omap ",
    "!!pairs ",
  ];
  const edit = fc.tuple(fc.nat(SAMPLE.length), fc.nat(6), fc.constantFrom(...marks));
  const damaged = fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((text, [at, cut, mark]) => text.slice(0, at) + mark + text.slice(at + cut), SAMPLE));
  const fields = ["name", "uses", "with", "steps", "goto", "output", "type", "items", "action", "fan_in", "__proto__"];
  const anything = fc.oneof(
    fc.constantFrom("a", "echo", "dynamic_parallel", "{{ state }}"),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const node = fc.dictionary(fc.constantFrom(...fields), anything, { maxKeys: 3 });
  const misshapen = fc.tuple(node, anything).map(([a, edges]) => stringify({ nodes: [{ name: "a", ...a }], edges }));
  const tagged = fc.constantFrom("set { a }", "omap [a: 1]", "pairs [a: 1]", "binary aGk=", "timestamp 2030-01-31");
  const files = fc.oneof(
    damaged,
    damaged,
    misshapen,
    tagged.map((value) => `${SAMPLE}description: !!${value}`),
  );
  const property = fc.asyncProperty(files, async (text) => {
    const parsed = parseWorkflow(text);
    expect(parsed.problems().length === 0).toBe(parsed.workflow !== undefined);
    for (const { line, column } of parsed.problems()) expect(line * column).toBeGreaterThan(0);
    if (parsed.workflow) expect((await hostOf(text, { max_steps: 5 }).run()).status).toMatch(/completed|failed/);
  });
  await fc.assert(property, { seed: 8, numRuns: 1000 });
  expect(Object.keys(Object.prototype)).toEqual([]);
}, 60_000);

test("the published schema is the one that files are checked against", () => {
  const published = JSON.parse(readFileSync(new URL("../../../../docs/workflow.schema.json", import.meta.url), "utf8"));
  expect(published, "run: taskherd validate --schema > docs/workflow.schema.json").toEqual(workflowJsonSchema());
});
