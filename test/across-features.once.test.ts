import { action, context } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, startApp, startStack, until } from "#harness";
import { member } from "#harness/users";

async function resultsIn(client, count) {
  return until(async () => {
    const { data: sessions } = await client.sessions.list();
    const pages = await Promise.all(sessions.map(({ id }) => client.sessions.messages(id)));
    const results = pages.flatMap(({ data }) => data).filter(({ metadata }) => metadata.type === "task_result");
    return results.length >= count && results.reverse();
  });
}

async function runCronjob(client, fields) {
  const { id } = await client.cronjobs.create({ name: "job", schedule: "0 0 1 1 *", ...fields });
  await client.cronjobs.run(id);
}

test("a cronjob's workflow brings its agents' questions, its interrupts, their files and its state to the chat", async () => {
  const stack = await startApp({
    script({ prompt, messages, system, turn, results }) {
      if (prompt.startsWith("paint")) {
        const sending = calls(
          call("write_file", { path: "a.txt", content: "x" }),
          call("send_file_to_user", { path: "a.txt" }),
        );
        return [call("ask_user", { question: "Colour?" }), sending][turn] ?? `painted ${results[0]}`;
      }
      if (!messages.at(-1).content.includes("blue\n\n<current_time>")) return "Right.";
      return call("resume_task", { task_id: /"task_id":"(.+?)"/.exec(system)[1], message: "blue" });
    },
  });
  const workflow = `
nodes:
  - name: paint
    uses: agent.run
    with: { prompt: paint, tools: [ask_user, write_file, send_file_to_user] }
    output: { summary: "{{ result.result }}" }
config: { interrupt_after: [paint] }`;
  await runCronjob(stack.client, { task: { workflow } });
  for (const count of [1, 2]) {
    await resultsIn(stack.client, count);
    await stack.client.chat({ message: "blue" });
  }
  expect(await resultsIn(stack.client, 3)).toMatchObject([
    { content: "Colour?", metadata: { status: "question" } },
    { content: 'Paused after node "paint".', files: [] },
    { content: 'The workflow completed.\n\n{"summary":"painted blue"}', files: [{ name: "a.txt" }] },
  ]);
});

test("a result reaches the chat even when no turn can retell it", async () => {
  const stack = await startApp();
  const { client, id } = await member(stack, "ada");
  await client.tasks.wait((await client.chat({ message: "hello" })).task_id);
  await stack.client.users.update(id, { limits: { max_cost_usd_per_day: 1 } });
  await runCronjob(client, { task: { workflow: "nodes: [{ name: a, output: { result: sunny } }]" } });
  expect(await resultsIn(client, 1)).toMatchObject([{ content: "sunny", task_id: null }]);
});

test("a workflow's shell gets the variables of a skill that it loaded, and no row gets a secret", async () => {
  const stack = await startApp({ env: { TASKHERD_SHELL: "host" } });
  const { client } = stack;
  await client.secrets.set("PDF_KEY", "pdf-key-0123456789");
  const { location } = await client.skills.create({
    content: "---\nname: pdf\ndescription: PDFs\nrequired_env_vars: [PDF_KEY]\n---\nGo.",
  });
  const workflow = `
nodes:
  - { name: before, uses: shell, with: { command: 'printf "[$PDF_KEY]"' }, output: before }
  - { name: load, uses: read_file, with: { path: ${location}/SKILL.md } }
  - { name: after, uses: shell, with: { command: 'printf "[$PDF_KEY]"' }, output: after }
  - { name: tell, uses: create_task, with: { name: n, prompt: "Use {{ secrets.PDF_KEY }}" } }`;
  expect(await client.tasks.run({ workflow })).toMatchObject({
    output: { before: { text: "[]" }, after: { text: "[[secret PDF_KEY]]" } },
    error: { message: expect.stringContaining("create_task stores its arguments") },
  });
  expect((await client.tasks.list()).data).toHaveLength(1);
});

test("history has what was said a moment ago, and too large a count gives the most", async () => {
  const search = calls(call("read_chat_history", { query: "zebra" }), call("list_cronjobs", { next_runs: 50 }));
  const stack = await startApp({ script: ({ prompt, turn }) => (prompt.startsWith("look") && !turn ? search : "ok") });
  const { client } = stack;
  await client.cronjobs.create({ name: "job", schedule: "0 0 1 1 *", prompt: "x" });
  for (const round of [1, 2, 3]) {
    await client.tasks.wait((await client.chat({ message: "zebra" })).task_id);
    await client.tasks.run({ prompt: "zebra" });
    await client.tasks.run({ prompt: "look", tools: ["read_chat_history", "list_cronjobs"] });
    expect(stack.model.requests.at(-1).results[0]).toContain(`Total: ${2 * round}.`);
  }
  expect(stack.model.requests.at(-1).results[1].match(/-01-01 00:00/g)).toHaveLength(10);
});

test("a fork and its subtask share the context's memory, and repeat no call", async () => {
  const add = action({
    name: "add",
    description: "Count",
    schema: z.object({}),
    handler: (_, { memory }) => ++memory.count,
  });
  const tally = context({ type: "tally", schema: z.object({}), create: () => ({ count: 0 }), actions: [add] });
  const stack = await startApp({
    actions: [tally],
    script({ prompt, turn, results }) {
      if (prompt.startsWith("inner")) return results[0] ?? call("add");
      const steps = [call("add"), "first", calls(call("add"), call("create_task", { name: "n", prompt: "inner" }))];
      if (turn === 3) return call("wait_for_tasks", { task_ids: results[2].match(/[\da-f-]{36}/) });
      return steps[turn] ?? [results[0], results[1], results[3].at(-1)].join();
    },
  });
  const { tasks } = stack.client;
  await expect(tasks.create({ prompt: "outer", tools: ["add"] })).rejects.toThrow('belongs to the context "tally"');
  const first = await tasks.run({
    prompt: "outer",
    context: { type: "tally" },
    tools: ["add", "create_task", "wait_for_tasks"],
  });
  const fork = await tasks.fork(first.id, { message: "again" });
  expect((await stack.event(fork.id, "task.completed")).data.result).toBe("1,2,3");
});

test("a workflow that names its imports in tools and approve_tools can still start agents", async () => {
  const stack = await startStack();
  stack.file("text.js", "export function registerActions(registry) { registry.shout = () => 'HI'; }");
  await stack.launch("start", { env: { TASKHERD_ALLOW_IMPORTS: stack.folder } });
  const workflow = `
imports: [{ file: ./text.js }]
nodes: [{ name: a, uses: agent.run, with: { prompt: hi } }, { name: b, uses: shout }]`;
  const { id } = await stack.client.tasks.create({ workflow, tools: ["shout", "sleep"], approve_tools: ["shout"] });
  expect((await stack.event(id, "task.paused")).data.pending).toMatchObject({ kind: "approval", tool: "shout" });
  expect(stack.model.requests.map(({ tools }) => tools)).toEqual([["sleep"]]);
});
