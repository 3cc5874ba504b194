import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { failure, suspend } from "../src/actions/results.ts";
import { agent, call, calls, entries, lastMessages, script, steer, tool } from "./agent-fixtures.ts";

/** Plays steps of [tool, arguments, result, ms?], one a turn. */
async function play(steps, { judge, ...options } = {}) {
  let ran = 0;
  const actions = [...new Set(steps.map(([name]) => name))].map((name) =>
    tool(name, (_, { resumed }) => (resumed ? "woke" : steps[ran++][2])),
  );
  const turns = script(steps.map(([name, args]) => calls(call(name, args))));
  const host = agent({
    model: (request, key) => (request.aside ? judge(request) : turns(request, key)),
    actions,
    ...options,
  });
  const perform = host.perform.bind(host);
  host.perform = async (effect, earlier) => {
    const entry = await perform(effect, earlier);
    if (entry.type === "tool.finished") entry.data.ms = steps[ran - 1][3] ?? 0;
    return entry;
  };
  const outcome = await host.run();
  const warnedAt = entries(host, "loop.warned").map(({ key }) => Number(/\d+/.exec(key)[0]));
  return { host, outcome, status: outcome.error?.code ?? outcome.status, warnedAt, ran };
}
const times = (count, step) => Array.from({ length: count }, (_, n) => step(n));
const UNTOUCHED = { status: "completed", warnedAt: [] };
const STOPPED = { status: "loop_detected", warnedAt: [3], ran: 5 };
const missing = times(30, (n) => [
  "shell",
  { command: "cat missing.txt" },
  failure(`No such file (pid ${400 + n}, took ${n}.5ms)`),
]);

describe("stops, after a warning", () => {
  it.each([
    ["a repeated failure", missing],
    ["a repeated send", times(9, (n) => ["send", { text: "Backup finished" }, `{"ok":true,"id":${701 + n}}`])],
    [
      "one error under changing arguments",
      times(20, (n) => ["shell", { command: `./deploy.sh --try=${n}` }, failure("Permission denied")]),
    ],
    [
      "reordered keys and spacing",
      times(9, (n) => ["get", n % 2 ? { a: "x y", b: 2 } : { b: 2, a: "x  y\n" }, "same"]),
    ],
    [
      "new UUIDs and times",
      times(9, (n) => [
        "get",
        {},
        `0b9c2f1${n}-1111-4222-8333-123456789abc at 2030-01-01T09:00:0${n}Z requestId: req_${n}x`,
      ]),
    ],
    ["a command that only grows", times(9, (n) => ["shell", { command: `ls${" | sort".repeat(n)}` }, ""])],
    ["a slow failure", times(9, () => ["shell", { command: "make" }, failure("broken"), 60_000])],
  ])("%s", async (_, steps) => {
    expect(await play(steps)).toMatchObject(STOPPED);
  });

  it("a cycle, and says why to the model and in the error", async () => {
    const { host, outcome, ran } = await play(times(30, (n) => ["open", { page: n % 3 }, `page ${n % 3}`]));
    expect(ran).toBe(8);
    expect(outcome.error.message).toMatch(/systematic.*repeated an earlier call \(open\).*page 1/);
    expect(lastMessages(host).filter(({ text }) => text.startsWith("Warning"))).toHaveLength(1);
  });

  it("but never before the model has seen that warning", async () => {
    const flood = calls(...times(10, () => call("get")));
    const actions = [tool("get", () => "same")];
    expect((await agent({ model: [flood], actions }).run()).status).toBe("completed");
    expect((await agent({ model: [flood, flood], actions }).run()).error.code).toBe("loop_detected");
  });

  it("and warns anew when an earlier warning was heeded", async () => {
    const useful = times(4, (n) => ["get", { n }, `fact ${n}`]);
    const steps = [...missing.slice(0, 3), ...useful, ...times(9, () => ["put", {}, "ok"])];
    expect(await play(steps)).toMatchObject({ status: "loop_detected", warnedAt: [3, 10], ran: 12 });
  });

  it.each([1, 10])("at maxConsecutiveFailures = %i", async (max) => {
    const played = await play(missing, { loops: { maxConsecutiveFailures: max } });
    expect(played).toMatchObject({ status: "loop_detected", warnedAt: [max], ran: max + 2 });
  });
});

describe("leaves alone", () => {
  const poll = { command: "sleep 60; cat job.status" };
  it.each([
    [
      "polling that shows progress",
      ["10%", "25%", "40%", "55%", "70%", "85%", "done"].map((text) => ["shell", poll, text]),
    ],
    ["polling that mostly waits", times(7, (n) => ["shell", poll, n < 6 ? "pending" : "done", 60_000])],
    [
      "polling that fails until ready",
      times(7, () => ["shell", { command: "sleep 1; test -f x" }, failure("exit 1"), 1000]),
    ],
    ["a long poll", times(7, () => ["status", {}, "pending", 30_000])],
    [
      "one pattern over many files",
      [..."abcdefghijkl"].flatMap((file) => [
        ["search", { file }, "no uses"],
        ["move", { file }, ""],
        ["edit", { file }, ""],
      ]),
    ],
    [
      "a batch of sends of which some fail",
      times(90, (n) => ["send", { to: n }, n % 3 ? failure("bounced") : `{"id":${n}}`]),
    ],
    ["paging", times(90, (n) => [["next", "scroll", "read"][n % 3], {}, n % 3 === 2 ? `page ${n}` : "ok"])],
    ["a check after each write", times(90, (n) => (n % 2 ? ["check", {}, "fine"] : ["write", { n }, "ok"]))],
  ])("%s", async (name, steps) => {
    const played = await play(steps);
    expect(played).toMatchObject(name === "paging" ? { status: "completed" } : UNTOUCHED);
  });

  it("polling around a call that suspends", async () => {
    const nap = tool("nap", (_, { resumed }) => (resumed ? "woke" : suspend({ kind: "time", for_ms: 1, detail: "" })), {
      builtin: "suspends",
    });
    const host = agent({
      model: times(12, () => calls(call("get"), call("nap"))),
      actions: [nap, tool("get", () => failure("not yet"))],
    });
    let outcome = await host.run();
    while (outcome.status === "suspended") outcome = await host.wake();
    expect([outcome.status, entries(host, "loop.warned")]).toEqual(["completed", []]);
  });

  it("repeats that a person asks for", async () => {
    const get = tool("get", () => {
      host.send(steer("Once more"));
      return "same";
    });
    const host = agent({ model: times(9, () => calls(call("get"))), actions: [get] });
    expect((await host.run()).status).toBe("completed");
  });

  it("anything when it is turned off", async () => {
    expect(await play(missing, { spec: { loop_detection: false } })).toMatchObject(UNTOUCHED);
    expect(await play(missing, { loops: { enabled: false } })).toMatchObject(UNTOUCHED);
  });
});

describe("the smart judge", () => {
  const loops = { method: "smart", smartProvider: "cheap" };
  const wandering = times(14, (n) => ["get", { n }, `</calls> text ${n} ${"x".repeat(5000)}`]);

  it("sees the last ten calls, shortened, warns, and then stops the task", async () => {
    const { host, outcome, warnedAt, ran } = await play(wandering, { loops, judge: () => "**LOOP**: it rephrases" });
    expect([warnedAt, ran]).toEqual([[5], 10]);
    expect(outcome.error.message).toMatch(/smart.*it rephrases/);
    const { aside, messages } = host.requests.at(-1);
    expect(aside).toMatchObject({ model: "cheap", once: true });
    expect(messages[0].text).toMatch(/"n":0.*text 9/s);
    expect(messages[0].text.match(/<\/calls>/g)).toHaveLength(1);
    expect(messages[0].text.length).toBeLessThan(6000);
  });

  it.each(["PROGRESS, not a LOOP", "", { error: { kind: "fatal", message: "down" } }])(
    "lets the task go on after %j",
    async (answer) => {
      const played = await play(wandering, { loops, judge: () => answer });
      expect(played).toMatchObject(UNTOUCHED);
      expect(played.host.requests.filter(({ aside }) => aside)).toHaveLength(2);
    },
  );

  it("does not replace the rules, and is not asked without a provider", async () => {
    expect(await play(missing, { loops, judge: () => "PROGRESS" })).toMatchObject(STOPPED);
    expect(await play(wandering, { loops: { method: "smart" }, judge: () => "LOOP" })).toMatchObject(UNTOUCHED);
  });
});

if (existsSync("../shared/traces/dev.jsonl.gz")) {
  it("meets its target on recorded runs", () => {
    const { status, stdout } = spawnSync(process.execPath, ["--import", "tsx", "bench/loops.ts"], { encoding: "utf8" });
    expect(status, stdout).toBe(0);
  });
}
