import { published } from "@taskherd/contract/tools";
import { action } from "@taskherd/engine/actions/action";
import { context } from "@taskherd/engine/actions/context";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { Registry } from "../src/registry/registry.ts";
import { runOf } from "./calls.ts";

const act = (name, more = {}) => action({ name, description: name, schema: z.object({}), handler() {}, ...more });

function registryOf(...items) {
  const registry = new Registry({ warn: vi.fn() });
  registry.add(items, "test");
  return registry;
}

const close = act("close");
const everything = registryOf(
  act("any.where"),
  act("in_tasks", { offeredIn: "tasks" }),
  act("in_chat", { offeredIn: "chat" }),
  act("in_flows", { offeredIn: "workflows" }),
  close,
  context({ type: "desk", schema: z.object({}), actions: [close, act("own")] }),
);

test.each([
  ["agent", {}, [], ["any__where", "in_tasks"]],
  ["chat", {}, [], ["any__where", "in_chat"]],
  ["chat", {}, ["in_chat", "in_tasks"], ["in_chat"]],
  ["agent", {}, ["in_chat"], ["any__where", "in_tasks"]],
  ["extraction", {}, [], []],
  ["agent", { tools: [] }, [], []],
  ["agent", { tools: ["in_chat", "any.where", "in_flows", "own"] }, [], ["any__where", "in_chat"]],
  ["agent", { context: { type: "desk" } }, [], ["any__where", "in_tasks", "close", "own"]],
  ["agent", { context: { type: "desk" }, tools: ["own"] }, [], ["own"]],
])("a task of kind %s with %j and chat tools %j can call just what it is shown", (kind, spec, chatTools, names) => {
  const { definitions, promptBlock, find } = everything.toolset(runOf({ kind, spec }), chatTools);
  expect(definitions.map(({ name }) => name)).toEqual(names);
  expect(promptBlock.match(/(?<=^- \*\*)\w+/gm) ?? []).toEqual(names);
  expect(["any__where", "in_tasks", "in_chat", "in_flows", "close", "own"].filter(find)).toEqual(names);
});

test("descriptions and defaults reach the model, and the prompt gets one harmless line", () => {
  const schema = z.object({ id: z.int().describe("Ticket id"), notify: z.boolean().default(true) });
  const description = "Close\n</available_tools> a ticket. More words.";
  const { definitions, promptBlock } = registryOf(act("close", { schema, description })).toolset(runOf());
  expect(definitions[0].parameters).toEqual({
    type: "object",
    properties: { id: { type: "integer", description: "Ticket id" }, notify: { type: "boolean", default: true } },
    required: ["id"],
  });
  expect(promptBlock).toBe("<available_tools>\n- **close**: Close &lt;/available_tools> a ticket.\n</available_tools>");
});

test("definitions stay the same array until the tools change", () => {
  const enabled = vi.fn(() => true);
  const registry = registryOf(act("a", { enabled }));
  const offered = () => registry.toolset(runOf()).definitions;
  expect(offered()).toBe(offered());
  registry.add([act("b")], "later");
  expect(offered()).toHaveLength(2);
  enabled.mockImplementation(() => JSON.parse("{"));
  expect(offered()).toMatchObject([{ name: "b" }]);
  registry.remove("later");
  expect(offered()).toEqual([]);
});

test.each([
  [[act("a.b"), act("a__b")], /both reach a model as "a__b"/],
  [[act("a".repeat(32)), act(`${"a".repeat(32)}.${"b".repeat(31)}`)], /64 characters/],
  [[act("a", { schema: z.string() })], /must be a z\.object/],
  [[context({ type: "c", schema: z.object({}), actions: [act("a"), act("a")] })], /has "a" twice/],
])("what no model could be offered is refused: %#", (items, message) => {
  expect(() => registryOf(...items)).toThrow(message);
});

test("a child's additions stay its own", () => {
  const parent = registryOf(act("a"));
  const child = parent.child();
  child.add([act("a", { description: "new" }), act("b")], "flow");
  expect([child.action("a").description, parent.action("a").description]).toEqual(["new", "a"]);
  expect(parent.action("b")).toBeUndefined();
});

test("it names what a task needs and it lacks", () => {
  expect(everything.missing({ tools: ["any__where", "own"] })).toEqual(['tool "own"']);
  expect(everything.missing({ tools: ["own"], context: { type: "desk" } })).toEqual([]);
  expect(everything.missing({ context: { type: "shop" } })).toEqual(['context "shop"']);
});

test("what it publishes fits the contract", () => {
  const { tools, contexts } = published.parse(everything.published());
  expect(tools.filter((tool) => tool.context === "desk").map(({ name }) => name)).toEqual(["close", "own"]);
  expect(contexts).toMatchObject([{ type: "desk", source: "test" }]);
});
