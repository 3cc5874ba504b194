import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compileExpression, compileTemplate } from "../../src/workflow/template.ts";
import { WorkflowError } from "../../src/workflow/values.ts";

const state = {
  n: 3,
  name: "Zoë",
  größe: 42,
  list: [1, 2, 3],
  empty: [],
  user: { tags: ["a", "b"] },
  trap: "{{ secrets.KEY }}",
  many: Array.from({ length: 2000 }, (_, index) => index),
};

function render(source, compile = compileTemplate) {
  const template = compile(source, ["state", "secrets"], [], (_path, message) => {
    throw new WorkflowError(message);
  });
  return template.render(new Map(Object.entries({ state, secrets: { KEY: "hunter2" } })));
}

describe("templates", () => {
  test.each([
    ["{{ state.n }}", 3],
    ["{{ state.user }}", { tags: ["a", "b"] }],
    ["{{ state.n }}\n", "3\n"],
    ["n={{ state.n }} {{ state.list }}{{ state.nothing }}", "n=3 [1,2,3]"],
    ["{{ state.nothing }}", null],
    ["{{ state.größe }} Zürich Z12Z {{ 'é' }}", "42 Zürich Z12Z é"],
    ["{{ state.list[-1] + state['user'].tags | length }}", 5],
    ["{{ state.list[1:] + [4] }}", [2, 3, 4]],
    ["{% if state.empty %}a{% elif state.n > 2 %}b{% else %}c{% endif %}", "b"],
    ["{% for x in state.list if x > 1 %}{{ loop.index }}:{{ x }}{{ ',' if not loop.last }}{% endfor %}", "1:2,2:3"],
    ["{% for k, v in state.user %}{{ k }}={{ v | join('+') }}{% endfor %}", "tags=a+b"],
    ["{% for x in state.empty %}x{% else %}none{% endfor %}", "none"],
    ["{{ state.user | tojson | fromjson }}", state.user],
    ["{{ state.name | upper }}{{ state.name | lower }}{{ state.name | json }}", 'ZOËzoë"Zoë"'],
    ["{{ state.nothing | default(7) }}", 7],
    ["{{ 0 | default(7) }}", 0],
    ["{{ '' | default('x', true) }}", "x"],
    ["{{ 'one two three' | truncate(11) }}", "one two..."],
    ["{{ '😀😀😀' | truncate(2, end='') }}", "😀😀"],
    ["{{ (state.list | first) ~ (state.list | last) }}", "13"],
    ["{{ 'abc' | sha256 }}", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"],
    ["{{ state.trap }}", "{{ secrets.KEY }}"],
    ["{{ '{{' }} x }}", "{{ x }}"],
    ["echo {#not a comment", "echo {#not a comment"],
    [
      { a: [{ b: "{{ state.n }}" }], "{{ key }}": 1 },
      { a: [{ b: 3 }], "{{ key }}": 1 },
    ],
  ])("%j gives %j", (source, expected) => expect(render(source)).toEqual(expected));

  test.each([
    ["state.n >= 3 and not state.empty", true],
    [" {{ 'a' in state.user.tags }} ", true],
    ["'tags' not in state.user or state.name == 'zoë'", false],
    ["state.list == [1, 2, 3]", true],
    ["state.nothing == None and state.nothing is not defined", true],
    ["state.nothing and state.nothing.deeper", null],
    ["'toString' in state", false],
  ])("the condition %j gives %j", (source, expected) => expect(render(source, compileExpression)).toBe(expected));

  test.each([
    ["{{ state.nothing.deeper }}", "state.nothing is missing"],
    ["{{ state.name.upper() }}", "cannot call"],
    ["{% set x = 1 %}", "only expressions"],
    ["{{ stat.n }}", 'Did you mean "state"?'],
    ["{{ state.n | uper }}", 'unknown filter "uper"'],
    ["{{ state.n > '2' }}", "a number and a string"],
    ["{{ state.n / 0 }}", "divides by zero"],
    ["{{ state.n && 1 }}", 'write "and"'],
    ["{% if state.n %}", "ends too early"],
    [`{{ ${"(".repeat(50_000)} }}`, "nests too deeply"],
    [`{{ 1${" + 1".repeat(5000)} }}`, "nests too deeply"],
    ["{% for a in state.many %}{% for b in state.many %}{% endfor %}{% endfor %}", "too much work"],
    ["{{ state.many | join(state.many | join(state.many)) }}", "too much work"],
  ])("case %# is refused", (source, message) => expect(() => render(source)).toThrow(message));

  test("no error shows a secret", () => {
    expect(() => render("{{ secrets.KEY | fromjson }}")).toThrow(/^fromjson was given text that is not JSON$/);
  });

  test.each(["__proto__", "constructor", "toString", "length"])("%s reaches no prototype", (key) => {
    expect(render(`{{ [state.${key}, state.list['${key}'], state.user.${key}] }}`)).toEqual([null, null, null]);
    expect(Object.getPrototypeOf(render(`{{ {'${key}': {'x': 1} } }}`))).toBe(Object.prototype);
  });
});

describe("fuzzing", () => {
  const keys = ["n", "list", "user", "trap", "name", "many", "__proto__", "constructor", "prototype", "0"];
  const filters = ["tojson", "fromjson", "upper", "length", "default(state)", "truncate(3)", "join(state)", "first"];
  const operators = ["+", "-", "*", "/", "//", "%", "~", "==", "<", "in", "not in", "and", "or", "if state.n else"];
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom("state", "state.trap", "state.list", "state.user", "0", "-1", "'x'", "none", "'__proto__'"),
      fc.tuple(tie("expression"), fc.constantFrom(...keys)).map(([a, key]) => `(${a}).${key}`),
      fc.tuple(tie("expression"), tie("expression")).map(([a, b]) => `(${a})[${b}]`),
      fc.tuple(tie("expression"), tie("expression")).map(([a, b]) => `{ (${a}): [${b}] }`),
      fc.tuple(tie("expression"), fc.constantFrom(...filters)).map(([a, name]) => `(${a}) | ${name}`),
      fc.tuple(tie("expression"), fc.constantFrom(...operators), tie("expression")).map((p) => `(${p.join(" ")})`),
    ),
  }));
  const pieces = ["{{", "}}", "{%", "%}", "{#", "-", "if", "for x in", "endfor", "endif", "(", "[", "'", "|", ".", "é"];
  const soup = fc.array(fc.oneof(fc.constantFrom(...pieces), expression, fc.string({ unit: "binary", maxLength: 3 })));
  const templates = fc.oneof(
    expression.map((text) => `{{ ${text} }}`),
    fc.tuple(expression, expression).map(([a, b]) => `{% for x in ${a} %}{{ x }}{{ ${b} }}{% endfor %}`),
    soup.map((parts) => parts.join(" ")),
  );

  test("a template gives plain JSON that was rendered once, or a clear error", () => {
    let rendered = 0;
    const property = fc.property(templates, (source) => {
      let value: unknown;
      try {
        value = render(source);
      } catch (error) {
        return error instanceof WorkflowError;
      }
      rendered++;
      const text = JSON.stringify(value, (_key, part) => {
        expect(typeof part).not.toMatch(/function|undefined/);
        expect([Object.prototype, Array.prototype].includes(part)).toBe(false);
        return Array.isArray(part) && part.length === state.many.length ? [] : part;
      });
      return !text.toLowerCase().includes("hunter2");
    });
    fc.assert(property, { seed: 8, numRuns: 2000 });
    expect(rendered).toBeGreaterThan(400);
  });
});
