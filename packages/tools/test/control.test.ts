import { expect, it } from "vitest";
import { agent, call, calls, entries, results } from "../../engine/test/agent-fixtures.ts";
import { controlTools } from "../src/control.ts";

const actions = controlTools();
const finish = (args) => calls(call("finish", { summary: "All done", ...args }));
const output_schema = { type: "object", required: ["n"] };

it.each([
  [{ message: "north" }, /^north$/],
  [{ timed_out: true }, /Nobody answered/],
])("ask_user pauses, and %j becomes its result", async (answer, text) => {
  const host = agent({ model: [calls(call("ask_user", { question: "Which region?" }))], actions });
  expect((await host.run()).waits[0].on.ask).toEqual({ kind: "question", question: "Which region?" });
  await host.answer(answer);
  expect(results(host)[0].text).toMatch(text);
});

it("ask_user refuses a blank question", async () => {
  const host = agent({ model: [calls(call("ask_user", { question: " " }))], actions });
  expect((await host.run()).status).toBe("completed");
  expect(results(host)[0].isError).toBe(true);
});

it.each([
  [{}, {}, { status: "completed", result: "All done" }],
  [{ status: "silent" }, {}, { status: "completed", result: "All done", silent: true }],
  [{ output: { n: 1 } }, { output_schema }, { status: "completed", result: "All done", output: { n: 1 } }],
  [{ output: '{"n":1}' }, { output_schema }, { status: "completed", result: "All done", output: { n: 1 } }],
  [
    { status: "failed" },
    { output_schema },
    { status: "failed", result: "All done", error: { code: "agent_failed", message: "All done" } },
  ],
])("finish with %j under %j", async (args, spec, ending) => {
  expect(await agent({ model: [finish(args)], actions, spec }).run()).toEqual(ending);
});

it("counts wrong outputs of finish and of final texts together", async () => {
  const host = agent({
    model: [finish({}), "prose", finish({ output: {} }), finish({ output: {} })],
    actions,
    spec: { output_schema },
  });
  expect((await host.run()).error).toMatchObject({ code: "invalid_output", message: expect.stringContaining("'n'") });
  expect([host.requests.length, entries(host, "loop.warned")]).toEqual([4, []]);
});

it("shows the model an output parameter only when there is a schema", () => {
  const shown = (spec) => actions[1].parameters({ spec }).properties.output;
  expect(shown({})).toBeUndefined();
  expect(shown({ output_schema })).toMatchObject(output_schema);
  expect(JSON.stringify(shown({ output_schema: { properties: { a: { $ref: "#" } } } }))).not.toContain("$ref");
});
