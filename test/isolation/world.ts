import { join } from "node:path";
import { transact } from "@taskherd/core/core";
import { remember } from "@taskherd/core/memory/facts";
import { input } from "taskherd";
import { z } from "zod";
import { call, calls, startApp, until } from "#harness";
import { Receiver } from "#harness/receiver";
import { SpeechServer } from "#harness/speech";
import { member } from "#harness/users";

/** In every text that Ada owns. */
export const MARK = "adaprivate";

const SKILL = `---\nname: hers\ndescription: ${MARK}\n---\n${MARK}`;

/** A prompt that has the scripted model make these calls, and then end. */
export const calling = (...each: [string, object][]) => `CALLS ${JSON.stringify(each)}`;

function script({ messages }) {
  const { role, content } = messages.at(-1);
  const wanted = role === "user" && /CALLS (.*)/.exec(content)?.[1];
  return wanted ? calls(...JSON.parse(wanted).map(([name, args]) => call(name, args))) : "done";
}

/** An app in which the member Ada owns one of everything. */
export async function startWorld() {
  const receiver = await Receiver.start();
  const note = input({ name: "note", schema: z.object({}), handler: () => ({ prompt: "noted" }) });
  const stack = await startApp({ script, actions: [note], env: { TASKHERD_ALLOW_HOSTS: receiver.host } });
  stack.defer(() => receiver.stop());
  const speech = await SpeechServer.start(stack, MARK);
  await stack.client.settings.update({
    stt: { enabled: true, whisperUrl: speech.url },
    factExtraction: { enabled: false },
  });
  const ada = await member(stack, MARK);
  const { client } = ada;
  const { workspace, agentSkills } = stack.core.workspaces.folders(ada.id);

  for (const name of ["notes.txt", "voice.mp3"]) await client.workspace.write(name, MARK);
  await client.secrets.set("HERS", MARK.repeat(2));
  const ended = await client.tasks.run({
    name: MARK,
    prompt: calling(["write_file", { path: join(agentSkills, "hers/SKILL.md"), content: SKILL }]),
    metadata: { team: MARK },
    budget: { key: "hers", max_cost_usd: 5 },
    model: await pricedModel(stack),
    webhook_url: `${receiver.url}/${MARK}`,
  });
  const asking = () => client.tasks.run({ name: MARK, prompt: calling(["ask_user", { question: MARK }]) });
  const [paused, other] = [await asking(), await asking()];
  const turn = await client.chat({ message: `topic ${MARK} ${calling(["send_file_to_user", { path: "notes.txt" }])}` });
  await client.tasks.wait(turn.task_id);
  const file = await until(async () => (await client.sessions.messages(turn.session_id)).data[0].files[0]);
  const cronjob = await client.cronjobs.create({ name: MARK, prompt: MARK, schedule: "0 0 29 2 *" });
  const reminder = await client.reminders.create({ message: MARK, in_seconds: 86_400 });
  await transact(stack.core, (tx) => remember(tx, ada, turn.session_id, `Her topic is ${MARK}`));
  const [memory] = (await client.memories.list()).data;
  const [delivery] = await until(async () => {
    const { data } = await client.deliveries.list();
    return data.every(({ status }) => status === "delivered") && data;
  });
  const ids = {
    user: ada.id,
    key: ada.keyId,
    ended: ended.id,
    paused: paused.id,
    other: other.id,
    turn: turn.task_id,
    session: turn.session_id,
    file: file.id,
    cronjob: cronjob.id,
    reminder: reminder.id,
    delivery: delivery.id,
    memory: memory.id,
  };
  const traces = [MARK, "HERS", (await client.webhookSecret()).secret, ...Object.values(ids)];

  /** What the answer shows of Ada's, besides what the question itself held. */
  const tracesIn = (answer: unknown, question: unknown = "") =>
    traces.filter((trace) => JSON.stringify(answer ?? "").includes(trace) && !JSON.stringify(question).includes(trace));

  /** All that Ada owns, as she sees it. */
  const snapshot = () =>
    Promise.all(
      ["tasks", "sessions", `sessions/${ids.session}/messages`, "cronjobs", "reminders", "deliveries", "memories"]
        .concat("secrets", "skills", "budgets/hers", "me", "workspace", "workspace/notes.txt")
        .map(async (path) => (await stack.request("GET", `/v1/${path}`, undefined, ada.headers)).body),
    );
  return { stack, ada, ids, workspace, receiver, tracesIn, snapshot };
}

async function pricedModel({ client }) {
  await client.providers.update("openai", { models: [{ id: "scripted", price: { input: 1, output: 1 } }] });
  return "openai:scripted";
}
