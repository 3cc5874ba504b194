import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Progress } from "../../src/progress.ts";
import { define, hostOf, programOf } from "./support.ts";

const outputOf = async (text, input = {}) => (await hostOf(text, { input }).run()).output;
const forked = (journal) => ({ type: "task.forked", data: { from: "earlier", error: journal.at(-1)?.data.error } });
const range = (length) => Array.from({ length }, (_, index) => index);

/** An action that is not safe to repeat, which lists its calls and throws for the ids in `broken`. */
function mailer(...ids) {
  const [sent, keys, broken] = [[], [], new Set(ids)];
  const send = define("send", ({ id }, { idempotencyKey }) => {
    keys.push(idempotencyKey);
    if (broken.has(id)) throw new Error(`no route to ${id}`);
    sent.push(id);
    return { [`sent_${id}`]: true };
  });
  return { sent, keys, broken, actions: [send] };
}
const THREE = `nodes:\n${["a", "b", "c"].map((id) => `- { name: ${id}, uses: send, with: { id: ${id} } }`).join("\n")}\n`;
const fanOut = (more = "", uses = "send") => `nodes:
- { name: each, type: dynamic_parallel, items: "{{ state.ids }}", action: { uses: ${uses}, with: { id: "{{ item }}" } }, ${more} }`;

test("results are merged, stored under a key, or picked apart", async () => {
  const text = `nodes:
- { name: a, uses: echo, with: { x: 1, nested: { old: 1 } } }
- { name: b, uses: give, with: { value: [1, 2] } }
- { name: c, uses: echo, with: { y: "{{ state.x + 1 }}" }, output: whole }
- { name: d, uses: echo, with: { p: 5, q: 6 }, output: { nested: { new: "{{ result.p }}" } } }
- name: e
  steps: [{ uses: echo, with: { z: 1 } }, { uses: give, with: { value: "{{ state.z + 1 }}" } }]
  output: last
- { name: f, uses: give }`;
  expect(await outputOf(text)).toEqual({ x: 1, nested: { new: 5 }, result: [1, 2], whole: { y: 2 }, z: 1, last: 2 });
});

describe("routing", () => {
  const text = `nodes:
- { name: check, uses: echo, with: { success: "{{ state.n > 0 }}" }, goto: [{ if: "state.n == 9", to: __end__ }] }
- { name: good, output: { path: good } }
- { name: bad, output: { path: bad } }
edges:
- { from: check, to: bad, when: not state.success }
- { from: check, to: good, when: state.n < 5 }
- { from: good, to: __end__ }`;

  test("goto comes before edges, and success: false is data", async () => {
    const paths = await Promise.all([9, 0, 1].map(async (n) => (await outputOf(text, { n })).path));
    expect(paths).toEqual([undefined, "bad", "good"]);
  });

  test("the run fails when no edge matches", async () => {
    const { error } = await hostOf(text, { input: { n: 7 } }).run();
    expect(error).toEqual({ code: "workflow_error", message: expect.stringContaining('node "check": no edge') });
  });

  test("a cycle may take exactly max_steps nodes", async () => {
    const loop = `nodes: [{ name: a, output: { n: "{{ state.n + 1 }}" }, goto: [{ if: state.n < 5, to: a }] }]`;
    const run = (max_steps) => hostOf(loop, { input: { n: 0 }, max_steps }).run();
    expect(await run(5)).toMatchObject({ status: "completed", output: { n: 5 } });
    expect(await run(4)).toMatchObject({ error: { code: "max_steps" }, output: { n: 4 } });
  });

  test.each([
    ["[state.x, state.x]", "larger than"],
    ["[state.x]", "nests deeper"],
  ])("a state that grows as %s is stopped", async (growth, message) => {
    const { error } = await hostOf(`nodes: [{ name: a, output: { x: "{{ ${growth} }}" }, goto: a }]`).run();
    expect(error.message).toContain(message);
  });
});

test("branches have their own state, and the join gets them in order, failed or not", async () => {
  const text = `nodes:
- { name: slow, steps: [{ uses: echo, with: { who: slow } }, { uses: echo, with: { saw: "{{ state.who }}" } }] }
- { name: quick, uses: echo, with: { who: quick } }
- { name: broken, uses: boom }
- { name: join, fan_in: true, uses: echo, with: { count: "{{ parallel_results | length }}" } }
edges:
- { from: __start__, to: slow, type: parallel, fan_in: join }
- { from: __start__, to: broken, type: parallel, fan_in: join }
- { from: __start__, to: quick, type: parallel, fan_in: join }`;
  expect(await outputOf(text, { who: "main" })).toEqual({
    who: "main",
    count: 3,
    parallel_results: [
      { branch: "slow", success: true, state: { who: "slow", saw: "slow" }, error: null },
      { branch: "broken", success: false, state: { who: "main" }, error: 'In node "broken": boom failed: it broke' },
      { branch: "quick", success: true, state: { who: "quick" }, error: null },
    ],
  });
});

test("a replay gives each branch its own results, in whatever order their calls were stored", async () => {
  const text = `nodes:
- { name: a, uses: echo, with: { who: a }, goto: shared }
- { name: b, uses: echo, with: { who: b }, goto: shared }
- { name: shared, uses: echo, with: { saw: "{{ state.who }}" } }
- { name: join, fan_in: true }
edges:
- { from: __start__, to: a, type: parallel, fan_in: join }
- { from: __start__, to: b, type: parallel, fan_in: join }`;
  const live = hostOf(text);
  const expected = await live.run();
  const [started, ...calls] = live.journal.slice(0, 5);
  for (const order of [
    [1, 0, 2, 3],
    [3, 2, 1, 0],
  ]) {
    const replay = hostOf(text, {}, { journal: [started, ...order.map((index) => calls[index])] });
    expect(await replay.run()).toEqual(expected);
    expect(replay.journal.filter(({ type }) => type === "tool.finished")).toHaveLength(4);
  }
});

describe("dynamic_parallel", () => {
  test("counts as one step, and reports each item", async () => {
    const { output } = await hostOf(
      fanOut("output: out"),
      { input: { ids: ["a", "b"] }, max_steps: 1 },
      mailer("a"),
    ).run();
    expect(output.out).toEqual([
      { branch: 0, success: false, state: { item: "a", index: 0 }, error: expect.stringContaining("no route to a") },
      { branch: 1, success: true, state: { item: "b", index: 1, sent_b: true }, error: null },
    ]);
  });

  test("takes an empty list, but nothing else that is empty", async () => {
    expect(await outputOf(fanOut(), { ids: [] })).toEqual({ ids: [], parallel_results: [] });
    expect((await hostOf(fanOut()).run()).error.message).toContain("items must give a list, not null");
  });

  test.each([
    ["max_concurrency: 3", 3],
    ["", 100],
  ])("with %j, %i items are due at once", (option, width) => {
    const progress = new Progress(programOf(fanOut(option)), { input: { ids: range(500) }, max_steps: 1 });
    expect(progress.next()).toHaveLength(width);
  });

  test("inside many branches, does not multiply what is due", () => {
    const edges = "- { from: __start__, to: each, type: parallel, fan_in: join }\n".repeat(500);
    const text = `${fanOut()}\n- { name: join, fan_in: true }\nedges:\n${edges}`;
    const due = new Progress(programOf(text), { input: { ids: range(500) }, max_steps: 1 }).next();
    expect(due.length).toBeGreaterThanOrEqual(500);
    expect(due.length).toBeLessThanOrEqual(2000);
  });

  test("the journal and the output grow in step with the items", async () => {
    const sizes = [];
    for (const length of [1000, 10_000]) {
      const host = hostOf(fanOut("", "echo"), { input: { ids: range(length) } });
      expect((await host.run()).output.parallel_results).toHaveLength(length);
      sizes.push(JSON.stringify(host.journal).length);
    }
    expect(sizes[1] / sizes[0]).toBeLessThan(11);
  }, 60_000);
});

describe("interrupts", () => {
  const text = `${THREE}config: { interrupt_before: [b], interrupt_after: [b] }`;

  test("pause once each, and merge the state that resumes them", async () => {
    const mail = mailer();
    const host = hostOf(text, {}, mail);
    expect((await host.run()).waits[0].on.ask).toEqual({ kind: "interrupt", question: 'Paused before node "b".' });
    expect(mail.sent).toEqual(["a"]);
    await host.answer({ state: { ok: 1 } });
    expect(mail.sent).toEqual(["a", "b"]);
    expect((await host.answer({})).output).toEqual({ ok: 1, sent_a: true, sent_b: true, sent_c: true });
  });

  test("fail the run when nobody answers in time", async () => {
    const mail = mailer();
    const host = hostOf(text, {}, mail);
    await host.run();
    expect((await host.answer({ timed_out: true })).error.message).toContain("nobody resumed");
    expect(mail.sent).toEqual(["a"]);
  });

  test("an action's approval holds in a workflow", async () => {
    const actions = [define("pay", () => ({ paid: true }), { approval: true })];
    for (const approve of [true, false]) {
      const host = hostOf("nodes: [{ name: a, uses: pay }]", {}, { actions });
      expect((await host.run()).waits[0].on.ask.kind).toBe("approval");
      expect(await host.answer({ approve })).toMatchObject(approve ? { output: { paid: true } } : { status: "failed" });
    }
  });
});

test.each([
  ["retry", ["b", "c"], ["task/b", "task/c"]],
  ["skip", ["c"], ["task/c"]],
])("a node that was cut off pauses, and can be told to %s", async (action, sent, keys) => {
  const whole = hostOf(THREE, {}, mailer());
  await whole.run();
  const mail = mailer();
  const host = hostOf(THREE, {}, { ...mail, journal: whole.journal.slice(0, 2) });
  expect((await host.run()).waits[0].on).toMatchObject({ choose: true, ask: { tool: "send" } });
  expect(mail.sent).toEqual([]);
  expect((await host.answer({ action, state: { checked: true } })).output.checked).toBe(true);
  expect(mail).toMatchObject({ sent, keys });
});

test("a secret reaches the action and no entry", async () => {
  const seen = [];
  const actions = [define("call", ({ auth }) => void seen.push(auth))];
  const text = `nodes: [{ name: a, uses: call, with: { auth: "Bearer {{ secrets.KEY }}" } }]`;
  const host = hostOf(text, {}, { actions, run: { secrets: { KEY: "hunter2" } } });
  await host.run();
  expect(seen).toEqual(["Bearer hunter2"]);
  expect(JSON.stringify(host.journal)).not.toContain("hunter2");
});

test("llm.call asks a model beside any agent loop", async () => {
  const text = `nodes:
- name: ask
  uses: llm.call
  with: { model: "p:m", messages: [{ role: system, content: Be brief }, { role: user, content: "{{ state.q }}" }] }`;
  const host = hostOf(text, { input: { q: [1] } }, { model: () => "One." });
  expect((await host.run()).output).toMatchObject({ content: "One.", usage: { output_tokens: 0 } });
  expect(host.requests).toEqual([
    {
      messages: [{ role: "user", text: "[1]" }],
      aside: { system: "Be brief", model: "p:m", options: { temperature: 0.7 } },
    },
  ]);
});

describe("a fork", () => {
  const fork = (text, spec, mail, journal) => hostOf(text, spec, { ...mail, journal: [...journal, forked(journal)] });

  test.each([
    ["a node", THREE, ["a"]],
    ["a fail_fast item", fanOut("fail_fast: true, max_concurrency: 1"), ["a"]],
    ["a fail_fast item beside others", fanOut("fail_fast: true"), ["a", "c"]],
  ])("retries %s that failed, and nothing that ended", async (_name, text, before) => {
    const [mail, spec] = [mailer("b"), { input: { ids: ["a", "b", "c"] } }];
    const first = hostOf(text, spec, mail);
    expect((await first.run()).error.message).toContain("no route to b");
    expect(mail.sent).toEqual(before);
    const second = fork(text, spec, mail, first.journal);
    expect((await second.run()).status).toBe("failed");
    mail.broken.clear();
    expect((await fork(text, spec, mail, second.journal).run()).status).toBe("completed");
    expect(mail.sent.sort()).toEqual(["a", "b", "c"]);
  });

  test("has a fresh step limit, even a lower one", async () => {
    const mail = mailer();
    const first = hostOf(THREE, { max_steps: 2 }, mail);
    expect((await first.run()).error.code).toBe("max_steps");
    expect((await fork(THREE, { max_steps: 1 }, mail, first.journal).run()).status).toBe("completed");
    expect(mail.sent).toEqual(["a", "b", "c"]);
  });

  test.each([
    ["send", "suspended"],
    ["echo", "completed"],
  ])("of a run that was cancelled during %s is %s", async (uses, status) => {
    const mail = mailer();
    const journal = [
      { type: "task.started", data: {} },
      { type: "task.cancelled", data: {} },
    ];
    expect((await fork(`nodes: [{ name: a, uses: ${uses} }]`, {}, mail, journal).run()).status).toBe(status);
    expect(mail.keys).toEqual([]);
  });
});

test("stopping at any entry gives the same final state, and repeats no call that ended", async () => {
  const call = fc.constantFrom(
    { uses: "work", with: { total: "{{ state.total + 1 }}" } },
    { uses: "echo", with: { seen: "{{ state.total }}" }, output: "echoed" },
    { uses: "llm.call", with: { messages: [{ role: "user", content: "{{ state.total }}" }] }, output: "said" },
  );
  const risky = fc.oneof(
    call,
    call,
    fc.constantFrom({ uses: "boom" }, { uses: "echo", with: { x: "{{ state.a.b }}" } }),
  );
  const steps = (step) => fc.array(step, { minLength: 1, maxLength: 2 });
  const body = (step) =>
    fc.oneof(
      steps(step).map((steps) => ({ steps })),
      fc.constant({ output: { total: "{{ state.total * 2 }}" } }),
      fc.record({
        type: fc.constant("dynamic_parallel"),
        items: fc.nat(3).map(range),
        steps: steps(risky),
        max_concurrency: fc.integer({ min: 1, max: 3 }),
      }),
    );
  const names = ["first", "left", "right", "join"];
  const workflows = fc.tuple(
    body(call),
    body(risky),
    body(risky),
    fc.subarray(names),
    fc.subarray(names, { maxLength: 1 }),
  );
  const property = fc.asyncProperty(workflows, async ([first, left, right, interrupt_before, interrupt_after]) => {
    const join = {
      fan_in: true,
      output: { laps: "{{ state.laps + 1 }}" },
      goto: [{ if: "state.laps < 2", to: "first" }],
    };
    const text = JSON.stringify({
      nodes: [first, left, right, join].map((node, index) => ({ name: names[index], ...node })),
      edges: ["left", "right"].map((to) => ({ from: "first", to, type: "parallel", fan_in: "join" })),
      config: { interrupt_before, interrupt_after },
    });
    let calls = [];
    const work = define("work", (args, { call }) => {
      calls.push(call.id);
      return args;
    });
    const finish = async (host) => {
      let outcome = await host.run();
      while (outcome.status === "suspended") outcome = await host.answer({ action: "retry" });
      return outcome;
    };
    const whole = hostOf(
      text,
      { input: { total: 1, laps: 0 } },
      { actions: [work], model: ({ messages }) => messages[0].text },
    );
    const expected = await finish(whole);
    expect(expected.output.laps).toBe(2);
    const total = calls.length;
    for (const length of whole.journal.keys()) {
      calls = [];
      expect(await finish(whole.cut(length))).toEqual(expected);
      const ended = whole.journal.slice(0, length).filter(({ data }) => data.name === "work");
      expect(calls).toHaveLength(total - ended.length);
    }
  });
  await fc.assert(property, { seed: 8, numRuns: 25 });
}, 60_000);
