import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { conclude, failure, reply, suspend } from "../src/actions/results.ts";
import { agentProgram } from "../src/agent/program.ts";
import { Progress } from "../src/progress.ts";
import {
  agent,
  call,
  calls,
  entries,
  expectWellFormed,
  forkOf,
  lastMessages,
  results,
  script,
  steer,
  tool,
} from "./agent-fixtures.ts";

const echo = tool("echo", (args) => `echo ${JSON.stringify(args)}`);
const ask = tool(
  "ask",
  (_, { resumed }) => resumed?.message ?? suspend({ kind: "person", ask: { kind: "question", question: "Which?" } }),
  { builtin: "suspends" },
);
const end = tool("end", () => conclude("ending", { status: "completed", result: "ended" }), { builtin: "suspends" });
const texts = (messages) => messages.map((message) => message.text);

describe("the loop", () => {
  it("sends history, the prompt with its time, and each result", async () => {
    const history = [
      { role: "user", text: "Hi" },
      { role: "assistant", text: "Hello", calls: [] },
    ];
    const host = agent({
      model: [calls(call("echo", { a: 1 }))],
      actions: [echo],
      env: { history, currentTime: "09:00" },
    });
    expect(await host.run()).toEqual({ status: "completed", result: "done" });
    const prompt = "The task\n\n<current_time>09:00</current_time>";
    expect(texts(lastMessages(host))).toEqual(["Hi", "Hello", prompt, "", 'echo {"a":1}']);
  });

  it("overlaps only neighbouring idempotent calls, and orders results by position", async () => {
    const log = [];
    const handler = async ({ n, ticks = 1 }) => {
      log.push(`+${n}`);
      for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
      log.push(`-${n}`);
      return `r${n}`;
    };
    const actions = [tool("read", handler, { idempotent: true }), tool("write", handler)];
    const turn = calls(
      call("read", { n: 1, ticks: 5 }),
      call("read", { n: 2 }),
      call("write", { n: 3 }),
      call("read", { n: 4 }),
    );
    const host = agent({ model: [turn], actions });
    await host.run();
    expect(log.join("")).toBe("+1+2-2-1+3-3+4-4");
    expect(texts(results(host))).toEqual(["r1", "r2", "r3", "r4"]);
  });

  it("does not repeat a call that came before a question", async () => {
    const send = vi.fn(() => "sent");
    const host = agent({ model: [calls(call("send"), call("ask"))], actions: [tool("send", send), ask] });
    expect((await host.run()).status).toBe("suspended");
    await host.answer({ message: "north" });
    expect(send).toHaveBeenCalledTimes(1);
    expect(texts(results(host))).toEqual(["sent", "north"]);
  });

  it("runs a call with no arguments, or tells the model which are missing", async () => {
    const strict = tool("strict", () => "ran", { schema: z.object({ path: z.string() }) });
    const host = agent({ model: [calls(call("echo"), call("strict"))], actions: [echo, strict] });
    await host.run();
    expect(results(host)).toMatchObject([
      { text: "echo {}" },
      { isError: true, text: expect.stringContaining("path") },
    ]);
  });

  it.each([
    { calls: [{ ...call("write"), invalid: "unterminated string" }], cut: "length" },
    { calls: [{ ...call("write"), invalid: "unterminated string" }] },
    { calls: [call("write")], cut: "length" },
  ])("never runs a call that was cut off: %j", async (turn) => {
    const write = vi.fn();
    const host = agent({ model: [turn], actions: [tool("write", write)] });
    await host.run();
    expect(write).not.toHaveBeenCalled();
    expect(entries(host, "tool.finished")).toMatchObject([
      { is_error: true, text: expect.stringContaining("incomplete") },
    ]);
  });

  it("replaces missing and repeated ids, the same way after a resume", async () => {
    const first = calls(call("echo"), call("echo", { n: 1 }, "call_turn2_1"), call("echo", { n: 2 }, "k"));
    const host = agent({ model: [first, calls(call("echo", { n: 3 }, "k"))], actions: [echo] });
    await host.run();
    expect(results(host).map(({ callId }) => callId)).toEqual(["call_turn1_1", "call_turn2_1", "k", "call_turn2_1_1"]);
    const resumed = host.cut(3);
    await resumed.run();
    expect(results(resumed).map(({ callId }) => callId)).toEqual(results(host).map(({ callId }) => callId));
  });

  it.each([{ text: "half an ans", cut: "length" }, { text: " \n" }])("does not take %j for a result", async (dud) => {
    const host = agent({ model: [dud, dud] });
    expect(await host.run()).toEqual({ status: "completed", result: "done" });
    expectWellFormed(lastMessages(host));
    expect(await agent({ model: () => dud }).run()).toMatchObject({
      status: "failed",
      error: { code: "provider_error" },
    });
  });

  it("fails on a refusal or a provider's error", async () => {
    expect(await agent({ model: [{ text: "No", cut: "refusal" }] }).run()).toMatchObject({
      status: "failed",
      result: "No",
    });
    const error = { kind: "fatal", message: "bad key" };
    expect((await agent({ model: [{ error }] }).run()).error).toEqual({ code: "provider_error", message: "bad key" });
    const journal = [{ type: "model.failed", data: { key: "turn1", error, code: "budget_exceeded" } }];
    expect((await agent({ model: [], journal }).run()).error.code).toBe("budget_exceeded");
  });

  it("allows exactly max_steps model calls", async () => {
    const model = [calls(call("echo", { n: 1 })), calls(call("echo", { n: 2 }))];
    const host = agent({ model, actions: [echo], spec: { max_steps: 2 } });
    expect((await host.run()).error.code).toBe("max_steps");
    expect([host.requests.length, entries(host, "tool.finished").length]).toEqual([2, 2]);
    expect((await agent({ model, actions: [echo], spec: { max_steps: 3 } }).run()).status).toBe("completed");
  });

  it("runs nothing after a call that ends the task", async () => {
    const host = agent({ model: [calls(call("end"), call("echo"))], actions: [end, echo] });
    expect(await host.run()).toEqual({ status: "completed", result: "ended" });
    expect(entries(host, "tool.finished")).toHaveLength(1);
  });

  it("remembers the skills that were loaded", async () => {
    const actions = [tool("load", () => reply("text", { skillLoad: true, skillId: "pdf" }))];
    const host = agent({ model: [calls(call("load"))], actions });
    await host.run();
    expect([...new Progress(agentProgram({}), {}, host.journal).state.skills]).toEqual(["pdf"]);
  });
});

describe("a steer", () => {
  it.each([["first answer"], [calls(call("end"), call("echo"))], [calls(call("echo"), call("echo"))]])(
    "reaches the model when it arrives during %j",
    async (first) => {
      const model = (_, key) => {
        if (key !== "turn1") return "steered answer";
        host.send(steer("Also this"));
        return first;
      };
      const host = agent({ model, actions: [end, echo] });
      expect((await host.run()).result).toBe("steered answer");
      expect(lastMessages(host).at(-1)).toEqual({ role: "user", text: "Also this" });
      expectWellFormed(lastMessages(host));
    },
  );

  it("is not lost when it is stored just before a reply that did not see it", async () => {
    const first = agent({ model: ["blind answer"] });
    await first.run();
    const host = agent({ model: [], journal: [first.journal[0], steer("Wait"), first.journal[1]] });
    expect((await host.run()).result).toBe("done");
    expect(texts(lastMessages(host))).toEqual(["The task", "blind answer", "Wait"]);
  });
});

describe("a fork", () => {
  it("closes open calls without running them", async () => {
    const send = vi.fn();
    const options = { model: [calls(call("ask"), call("send"))], actions: [ask, tool("send", send)] };
    const host = agent(options);
    await host.run();
    const fork = agent({ ...options, journal: forkOf(host, { message: "Try again" }) });
    expect((await fork.run()).status).toBe("completed");
    expect(send).not.toHaveBeenCalled();
    expect(lastMessages(fork).at(-1).text).toBe("Try again");
    expectWellFormed(lastMessages(fork));
  });

  it.each([
    ["max_steps", { max_steps: 2 }, 2],
    ["loop_detected", {}, 5],
    ["invalid_output", { output_schema: { type: "object" } }, 4],
  ])("starts afresh after %s, and says what happened", async (code, spec, steps) => {
    const model = () => (spec.output_schema ? "prose" : calls(call("echo")));
    const host = agent({ model, actions: [echo], spec });
    const { error } = await host.run();
    const fork = agent({ model, actions: [echo], spec, journal: forkOf(host) });
    expect([error.code, (await fork.run()).error.code]).toEqual([code, code]);
    expect([host.requests.length, fork.requests.length]).toEqual([steps, steps]);
    expect(fork.requests[0].messages.at(-1).text).toContain(error.message);
  });

  it("replays the same conversation under other limits and another schema", async () => {
    const host = agent({ model: ["prose", "{}"], spec: { output_schema: { type: "object" } } });
    await host.run();
    const fork = agent({ model: [], spec: { max_steps: 1 }, journal: forkOf(host, { message: "More" }) });
    expect((await fork.run()).result).toBe("done");
    expect(texts(lastMessages(fork)).slice(1)).toEqual([...texts(lastMessages(host)).slice(1), "{}", "More"]);
  });
});

describe("stopping at any entry", () => {
  const anyCall = fc.record(
    {
      id: fc.constantFrom("", "a", "b"),
      name: fc.constantFrom("read", "read", "write", "write", "broken", "ask", "absent"),
      arguments: fc.record({ size: fc.constantFrom(1, 900, 2500) }),
      invalid: fc.constantFrom(undefined, undefined, undefined, "cut"),
    },
    { noNullPrototype: true },
  );
  const anyReply = fc.oneof(
    { weight: 8, arbitrary: fc.array(anyCall, { minLength: 1, maxLength: 3 }).map((list) => calls(...list)) },
    { weight: 1, arbitrary: fc.constantFrom("", { text: "cu", cut: "length" }, calls(call("end"), call("write"))) },
    { weight: 1, arbitrary: fc.constant({ error: { kind: "overflow", message: "too long" } }) },
  );

  async function finish(host) {
    let outcome = await host.run();
    while (outcome.status === "suspended") outcome = await host.answer({ message: "north" });
    for (const request of host.requests) expectWellFormed(request.messages);
    return outcome;
  }

  function world(replies) {
    const writes = [];
    const write = ({ size = 1 }, { idempotencyKey }) => writes.push(idempotencyKey) && "w".repeat(size);
    const read = tool("read", ({ size }) => "r".repeat(size), { idempotent: true });
    const actions = [read, tool("write", write), tool("broken", () => failure("no")), ask, end];
    const model = (request, key) => (request.aside ? "notes" : script(replies)(request, key));
    return { writes, start: (journal = []) => agent({ model, actions, journal, env: { contextWindow: () => 2500 } }) };
  }

  const forAll = (check) =>
    fc.assert(fc.asyncProperty(fc.array(anyReply, { maxLength: 8, size: "max" }), check), { seed: 7, numRuns: 60 });
  const transcript = (host) =>
    new Progress(
      agentProgram({ overlaps: () => false, loopDetection: () => ({}), contextWindow: () => undefined }),
      { prompt: "" },
      host.journal,
    ).state.transcript.messages;

  it("and resuming gives the same transcript and ending", () =>
    forAll(async (replies) => {
      const whole = world(replies).start();
      const ending = await finish(whole);
      for (let length = 1; length < whole.journal.length; length++) {
        const released = { type: "task.released", data: { reason: "shutdown" } };
        const resumed = world(replies).start([...whole.journal.slice(0, length), released]);
        expect(await finish(resumed)).toEqual(ending);
        expect(transcript(resumed)).toEqual(transcript(whole));
      }
    }));

  it("by a crash never runs a call twice unless it is idempotent", () =>
    forAll(async (replies) => {
      const whole = world(replies).start();
      await finish(whole);
      for (let length = 1; length < whole.journal.length; length++) {
        // The call whose result is the first lost entry had already taken effect.
        const ran = whole.journal
          .slice(0, length + 1)
          .filter(({ type, data }) => type === "tool.finished" && data.name === "write");
        const { start, writes } = world(replies);
        await finish(start(whole.journal.slice(0, length)));
        expect(writes.filter((key) => ran.some(({ data }) => key.endsWith(data.key)))).toEqual([]);
        expect(new Set(writes).size).toBe(writes.length);
      }
    }));

  it("and forking gives well-formed requests and runs none of the old calls", () =>
    forAll(async (replies) => {
      const whole = world(replies).start();
      await finish(whole);
      for (let length = 1; length <= whole.journal.length; length++) {
        const fork = world([]).start(forkOf(whole.cut(length)));
        await finish(fork);
        expect(fork.journal.slice(length).filter(({ type }) => type === "tool.finished")).toEqual([]);
      }
    }));
});
