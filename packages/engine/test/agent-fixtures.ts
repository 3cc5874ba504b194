import { settings } from "@taskherd/contract/settings";
import { expect } from "vitest";
import { z } from "zod";
import { action } from "../src/actions/action.ts";
import { agentProgram } from "../src/agent/program.ts";
import { MemoryHost } from "../src/testing/memory-host.ts";

export const tool = (name, handler, more = {}) =>
  action({ name, description: name, schema: z.looseObject({}), handler, ...more });

export const call = (name, args = {}, id = "") => ({ id, name, arguments: args });
export const calls = (...list) => ({ calls: list });

/** Answers by the turn's number, so that it says the same after a resume. Past the end it says "done". */
export const script = (replies) => (_request, key) => replies[Number(/\d+/.exec(key)[0]) - 1] ?? "done";

export function agent({ model, actions = [], spec = {}, env = {}, loops = {}, journal = [] }) {
  const { loopDetection } = settings.parse({ tasks: { loopDetection: loops } }).tasks;
  const program = agentProgram({
    overlaps: (name) => actions.some((each) => each.name === name && each.idempotent),
    loopDetection: () => loopDetection,
    contextWindow: () => undefined,
    overheadTokens: () => 0,
    ...env,
  });
  const respond = Array.isArray(model) ? script(model) : model;
  return new MemoryHost({ program, spec: { prompt: "The task", ...spec }, actions, model: respond, journal });
}

export const entries = (host, type) => host.journal.filter((entry) => entry.type === type).map((entry) => entry.data);
export const lastMessages = (host) => host.requests.at(-1).messages;
export const results = (host) => lastMessages(host).filter((message) => message.role === "tool");
export const steer = (message) => ({ type: "task.steered", data: { message } });
export const forkOf = (host, data = {}) => [
  ...host.journal,
  { type: "task.forked", data: { from: "old", error: host.journal.at(-1)?.data.error, ...data } },
];

/** What a strict provider demands: each call has a unique id and exactly one result, directly after its turn. */
export function expectWellFormed(messages) {
  const faults = [];
  const ids = new Set();
  let awaited = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (awaited.shift() !== message.callId) faults.push(`stray result ${message.callId}`);
      continue;
    }
    if (awaited.length > 0) faults.push(`no result for ${awaited}`);
    awaited = (message.calls ?? []).map(({ id }) => id);
    if (!message.text && awaited.length === 0) faults.push("empty message");
    for (const id of awaited) {
      if (!id || ids.has(id)) faults.push(`bad id "${id}"`);
      ids.add(id);
    }
  }
  if (awaited.length > 0 || messages[0].role !== "user" || messages.at(-1).role === "assistant")
    faults.push("bad ends");
  expect(faults).toEqual([]);
}
