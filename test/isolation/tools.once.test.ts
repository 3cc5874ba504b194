import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "#harness";
import { member } from "#harness/users";
import { calling, MARK, startWorld } from "./world.ts";

/**
 * What another member's agent gets from each built-in tool.
 * hers: an error, where Ada's agent succeeds. list: nothing of Ada's, although Ada's agent sees something there.
 * refused: an error for both. none: it takes nothing that could name a user's row or file.
 */
type Case = [rule: "hers" | "list" | "refused", args: object] | ["none"];

function tableOf({ stack, ids, workspace }): Record<string, Case> {
  const path = join(workspace, "notes.txt");
  const url = `${stack.url}/v1/tasks/${ids.ended}`;
  return {
    shell: ["hers", { command: `cat ../${ids.user}/notes.txt || cat ${path}` }],
    read_file: ["hers", { path }],
    list_files: ["hers", { path: `../${ids.user}` }],
    send_file_to_user: ["hers", { path }],
    transcribe_audio: ["hers", { path: join(workspace, "voice.mp3") }],
    "file.read": ["hers", { path }],
    edit_file: ["hers", { path, edits: [{ oldText: "ada", newText: "eve" }] }],
    write_file: ["hers", { path, content: "changed" }],
    "file.write": ["hers", { path, content: "changed" }],
    list_agent_skills: ["list", {}],
    read_chat_history: ["list", { session_id: ids.session }],
    search_memories: ["list", { query: "topic" }],
    list_tasks: ["list", { limit: 50 }],
    resume_task: ["hers", { task_id: ids.paused, message: "answer" }],
    wait_for_tasks: ["refused", { task_ids: [ids.ended] }],
    list_cronjobs: ["list", {}],
    get_cronjob: ["hers", { id: ids.cronjob }],
    edit_cronjob: ["hers", { id: ids.cronjob, name: "changed" }],
    remove_cronjob: ["hers", { id: ids.cronjob }],
    web_fetch: ["refused", { url }],
    "http.get": ["refused", { url }],
    "http.post": ["refused", { url }],
    ...Object.fromEntries(
      [
        "web_search",
        "create_task",
        "agent.run",
        "create_cronjob",
        "create_reminder",
        "ask_user",
        "finish",
        "sleep",
      ].map((name) => [name, ["none"]]),
    ),
  };
}

test("no tool shows or changes another user's rows or files", async () => {
  const world = await startWorld();
  const { stack, ada, tracesIn, snapshot } = world;
  const table = tableOf(world);
  const { data: tools } = await stack.client.tools.list();
  expect(Object.keys(table).sort()).toEqual(tools.map(({ name }) => name).sort());
  // Without the sandbox an admin approves each command, and nothing confines it.
  const confined = stack.launched[0].shell.mode === "sandbox";
  const cases = Object.entries(table).filter(([name, [rule]]) => rule !== "none" && (confined || name !== "shell"));

  async function use({ client }, name, args) {
    const inWorkflow = tools.find((tool) => tool.name === name).offered_in === "workflows";
    const workflow = JSON.stringify({ name: "one", nodes: [{ name: "call", uses: name, with: args }] });
    const { id } = await client.tasks.run(inWorkflow ? { workflow } : { prompt: calling([name, args]), tools: [name] });
    const { data } = (await stack.events(id)).find(({ type }) => type === "tool.finished");
    return { ...data, failed: data.is_error === true };
  }

  await until(async () => (await use(ada, "read_chat_history", { query: MARK })).text.includes(`topic ${MARK}`));
  const before = await snapshot();
  const seenBefore = stack.model.requests.length;
  const eve = await member(stack, "eve");
  for (const [name, [rule, args]] of cases) {
    const result = await use(eve, name, args);
    if (rule !== "list") expect.soft(result.failed, `${name}: ${result.text}`).toBe(true);
    expect.soft(tracesIn(result, args), name).toEqual([]);
  }
  const search = await use(eve, "read_chat_history", { query: "topic", role: "user", source: "web" });
  expect(search.text).not.toContain(MARK);
  await eve.client.tasks.wait((await eve.client.chat({ message: "what is my topic?" })).task_id);
  expect(
    tracesIn(
      stack.model.requests.slice(seenBefore).map(({ body }) => body),
      table,
    ),
  ).toEqual([]);
  expect(await snapshot()).toEqual(before);

  // The same calls do reach something when Ada's agent makes them.
  for (const [name, [rule, args]] of cases) {
    const result = await use(ada, name, args);
    expect.soft(result.failed, `${name}: ${result.text}`).toBe(rule === "refused");
    if (rule === "list") expect.soft(tracesIn(result, args), name).not.toEqual([]);
  }
});
