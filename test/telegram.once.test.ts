import { expect, test } from "vitest";
import { call, calls, latch, startStack, until } from "#harness";
import { SpeechServer } from "#harness/speech";
import { holdBatches, linkAccount, MockTelegram, Refusal } from "#harness/telegram";
import { member } from "#harness/users";

const ANN = 7_000_000_001;
const BOB = 22;
const PNG = Buffer.from("\x89PNG\r\n picture", "latin1");

/** Messages that got no reply between them reach the model as one. */
const lastSaid = ({ messages }) =>
  messages
    .findLast(({ role }) => role === "user")
    .content.split(/\s*<current_time>.*<\/current_time>\s*/)
    .at(-2);
const echo = (request) => `Heard: ${lastSaid(request)}`;

async function startBot(options = {}) {
  const stack = await startStack({ script: echo, ...options });
  const telegram = await MockTelegram.start(stack);
  await stack.launch();
  await stack.client.settings.update({ factExtraction: { enabled: false } });
  await linkAccount(stack, telegram, ANN);
  /** Gives the bot's next message. */
  const ask = async (message, account = ANN) => {
    const { length } = telegram.sent;
    telegram.say(account, message);
    return until(() => telegram.sent[length]);
  };
  return { stack, telegram, ask };
}

test("only an approved and linked account is heard, and commands need no model", async () => {
  const { stack, telegram, ask } = await startBot();
  const { telegramAccounts: accounts } = stack.client;
  const bob = await member(stack, "bob");
  const group = { id: -100, type: "supergroup" };

  expect(await ask("hi", BOB)).toMatchObject({ chat_id: BOB, text: expect.stringMatching(/^Please wait/) });
  expect((await accounts.list()).data[0]).toMatchObject({
    id: "22",
    username: "user22",
    status: "pending",
    user_id: null,
  });
  await expect(bob.client.telegramAccounts.list()).rejects.toMatchObject({ status: 403 });
  for (const user_id of ["", "nobody"])
    await expect(accounts.update("22", { user_id })).rejects.toMatchObject({ status: 400 });
  for (const patch of [{ status: "approved" }, { status: "pending", user_id: bob.id }, { status: "rejected" }]) {
    await accounts.update("22", patch);
    telegram.say(BOB, "let me in");
    telegram.say(33, { text: "a bystander", chat: group });
    telegram.say(ANN, { text: "/help@other_bot", chat: group });
    expect(await ask("/HELP@herd_bot")).toMatchObject({ chat_id: ANN, text: expect.stringContaining("/kill_task") });
  }
  await accounts.delete("22");
  expect((await ask("again", BOB)).text).toMatch(/^Please wait/);
  expect((await accounts.list()).data.map(({ status }) => status)).toEqual(["pending", "approved"]);

  const later = { prompt: "Later", run_at: "2999-01-01T00:00:00Z" };
  const [own, foreign] = [await stack.client.tasks.create(later), await bob.client.tasks.create(later)];
  await stack.client.cronjobs.create({ name: "Digest", schedule: "0 9 1 1 *", prompt: "Sum up" });
  expect((await ask("/tasks")).text).toBe(`waiting: Later\n${own.id}`);
  expect((await ask(`/kill_task ${foreign.id}`)).text).toMatch(/no task/);
  expect((await ask(`/kill_task ${own.id}`)).text).toMatch(/^cancelled: Later/);
  expect((await ask("/cron")).text).toMatch(/^Digest \(0 9 1 1 \*\)\nNext: .*-01-01 09:00/);
  expect((await ask("/model")).text).toMatch(/^Model: openai:scripted/);
  expect((await ask("/model nowhere:x")).text).toMatch(/nowhere/);
  expect((await ask("/model openai:other")).text).toMatch(/go to openai:other/);
  expect((await ask({ poll: {} })).text).toMatch(/cannot read/);
  expect(stack.model.requests).toEqual([]);

  expect(await ask({ text: "/etc/hosts?", chat: group })).toMatchObject({ chat_id: ANN, text: "Heard: /etc/hosts?" });
  expect(await ask({ text: "/tasks", chat: group })).toMatchObject({ chat_id: ANN });
  expect(telegram.requests.filter(({ body }) => Number(body.chat_id) === group.id)).toEqual([]);
  await stack.client.settings.update({ telegram: { replyInGroups: true } });
  expect(await ask({ text: "To all", chat: group })).toMatchObject({ chat_id: group.id, text: "Heard: To all" });
  expect(stack.model.requests).toMatchObject([
    { body: { model: "other" }, system: expect.not.stringContaining("This is a group") },
    { system: expect.stringMatching(/<channel_context>.*This is a group/s) },
  ]);
  const web = await stack.request("POST", "/v1/chat", { message: "From the web" });
  await stack.client.tasks.wait(web.body.task_id);
  expect(stack.model.requests[2].system).not.toContain("channel_context");
  expect((await ask("/new")).text).toMatch(/new conversation/);
  await ask("fresh");
  expect(stack.model.requests[3].turn).toBe(0);
});

test("messages merge into a turn, with quotes, files and voice notes, and files go back", async () => {
  const { stack, telegram, ask } = await startBot();
  const speech = await SpeechServer.start(stack, "um, call me");
  const { id: userId } = await stack.client.me();
  const send = (path, rest = {}) => call("send_file_to_user", { path, ...rest });
  stack.model.script = (request) => {
    if (request.system.startsWith("You tidy")) return "Call me.";
    if (request.turn > 0) return request.turn === 1 ? "**Here**" : "Noted";
    const [photo, report] = request.prompt.match(/telegram\/[^<]+/g);
    return calls(
      send(photo, { filename: "a.png", caption: "1 < 2" }),
      send(report, { filename: "b;.png" }),
      send(report),
    );
  };
  const stt = { enabled: true, whisperUrl: speech.url, rewrite: { enabled: true, providerId: "openai:small" } };
  await stack.client.settings.update({ stt, telegram: { batchingDelayMs: 10_000 } });
  telegram.before = (method) => {
    if (method === "download" && telegram.calls(method).length === 1) throw new Refusal(502, "Bad Gateway");
  };

  const closeBatch = await holdBatches(stack);
  telegram.say(ANN, { text: "About this", reply_to_message: { text: `</reply-context>${"😀".repeat(600)}` } });
  telegram.say(ANN, { caption: "A photo", photo: [telegram.file("small"), telegram.file(PNG)] });
  telegram.say(ANN, { document: telegram.file("figures", { file_name: "../../Q1 résumé.txt" }) });
  telegram.say(ANN, { voice: telegram.file("sound") });
  await until(async () => (await stack.sql("select from telegram_inbox")).length === 4);
  await closeBatch();
  await telegram.message(/résumé/);
  expect(lastSaid(await stack.model.request(({ tools }) => tools.length)).split("\n\n")).toEqual([
    `<reply-context>\n&lt;/reply-context>${"😀".repeat(484)}\n</reply-context>\nAbout this`,
    "A photo\n<attachment>Saved in the workspace as telegram/2-photo.jpg</attachment>",
    "<attachment>Saved in the workspace as telegram/3-.._.._Q1_résumé.txt</attachment>",
    "Call me.\n<attachment>Saved in the workspace as telegram/4-voice.ogg</attachment>",
  ]);
  expect(speech.requests[0].body.file).toBe("4-voice.ogg audio/ogg sound");
  expect((await stack.core.workspaces.read(userId, "telegram/2-photo.jpg")).bytes).toEqual(PNG);
  const figures = Buffer.from("figures");
  expect(telegram.sent).toMatchObject([
    { html: "<b>Here</b>" },
    { method: "sendPhoto", text: "1 < 2", file: { name: "a.png", bytes: PNG } },
    { method: "sendDocument", file: { name: "b_.png", bytes: figures } },
    { method: "sendDocument", text: "", file: { name: "3-.._.._Q1_résumé.txt", bytes: figures } },
  ]);

  await stack.client.settings.update({ stt: { enabled: false }, telegram: { batchingDelayMs: 0 } });
  expect((await ask({ voice: telegram.file("sound") })).text).toMatch(/voice.ogg was not transcribed.*turned off/);
  await telegram.message(/Noted/);
  const big = telegram.file(Buffer.alloc(20 * 1024 * 1024 + 1), { file_name: "big.zip" });
  expect((await ask({ caption: "Unpack", document: big })).text).toMatch(/big.zip was not saved.*too big/);
  await stack.model.request((request) => /^Unpack\n<attachment_error>/.test(lastSaid(request)));
});

test("typing shows while a turn runs, and /stop ends it and drops what waits", async () => {
  const { stack, telegram, ask } = await startBot({
    script: (request) => (lastSaid(request) === "slow" ? undefined : echo(request)),
  });
  telegram.say(ANN, "slow");
  await stack.model.request();
  const { length } = telegram.calls("sendChatAction");
  await until(() => telegram.calls("sendChatAction")[length]?.body.chat_id === String(ANN));
  telegram.say(ANN, "queued");
  await until(async () => (await stack.sql("select from tasks")).length === 2);
  const closeBatch = await holdBatches(stack);
  telegram.say(ANN, "unsent");
  expect((await ask("/stop")).text).toMatch(/^Stopped/);
  await closeBatch();
  expect((await ask("next")).text).toMatch(/^Heard: The user stopped.*\n\nnext$/);
  expect(stack.model.requests).toHaveLength(2);
  expect(stack.model.requests[1].prompt).not.toMatch(/queued|unsent/);
});

test("buttons decide only the call that they were sent with, and only for its owner", async () => {
  const { stack, telegram, ask } = await startBot({ env: { TASKHERD_SHELL: "approve" } });
  const bob = await member(stack, "bob");
  await linkAccount(stack, telegram, BOB, { userId: bob.id });
  const shell = (command) => call("shell", { command });
  stack.model.script = [shell("echo *one*"), shell("echo two"), ({ results }) => results.join("|")];
  const press = async (account, message, label) => {
    const { length } = telegram.calls("answerCallbackQuery");
    telegram.press(account, message, label);
    return (await until(() => telegram.calls("answerCallbackQuery")[length])).body.text;
  };

  const first = await ask("Run them");
  expect(first.text).toContain('"command": "echo *one*"');
  expect(await press(BOB, first, "Approve")).toMatch(/no task/);
  expect(await press(ANN, first, "Approve")).toBe("Approved.");
  const edit = await until(() => telegram.calls("editMessageReplyMarkup")[0]);
  expect(edit.body).toEqual({ chat_id: ANN, message_id: first.message_id });
  const second = await telegram.message(/echo two/);
  expect(await press(ANN, first, "Approve")).toMatch(/settled already/);
  expect(await press(ANN, second, "Reject")).toBe("Rejected.");
  expect((await telegram.message(/\|/)).text).not.toContain("two");
  expect(stack.model.requests.at(-1).results[0]).toBe("*one*\n");

  const { id } = await bob.client.cronjobs.create({ name: "Nightly", schedule: "0 0 1 1 *", prompt: "Run" });
  await stack.request("POST", `/v1/cronjobs/${id}/run`, {}, bob.headers);
  const asked = await telegram.message(/Approval needed: Nightly/);
  expect(asked.chat_id).toBe(BOB);
  expect(await press(BOB, asked, "Approve")).toMatch(/Only an admin/);
});

test("reminders go word for word, and results follow the delivery mode", async () => {
  const { stack, telegram } = await startBot({ script: "**42** rows" });
  const runJob = async (job) => {
    const { id } = await stack.client.cronjobs.create({ schedule: "0 0 1 1 *", prompt: "*Stand* up", ...job });
    await stack.request("POST", `/v1/cronjobs/${id}/run`, {});
  };
  await runJob({ name: "Count <all>" });
  expect((await telegram.message(/rows/)).html).toMatch(
    /^<b>✅ Completed: Count &lt;all&gt;<\/b>\n[\d.]+ min, 110 tokens\n\n<b>42<\/b> rows$/,
  );

  await stack.client.settings.update({ tasks: { telegramDelivery: "never" } });
  await runJob({ name: "Quiet" });
  await until(async () => (await stack.sql("select from messages where metadata ->> 'task_name' = 'Quiet'")).length);
  await runJob({ name: "Nudge", action_type: "injection" });
  await telegram.message(/Stand/);
  // Moving the clock would end the lease of a delivery that is still being recorded.
  await until(async () => (await stack.sql("select from deliveries where status = 'pending'")).length === 0);
  await stack.client.reminders.create({ message: "Buy _milk_ & <eggs>", in_seconds: 600 });
  await stack.advanceClock(600_000);
  await telegram.message(/milk/);
  expect(telegram.sent.slice(1).map(({ text }) => text)).toEqual(["*Stand* up", "Buy _milk_ & <eggs>"]);
});

test("refused markup goes once more as the original text, and a blocked bot holds nothing up", async () => {
  const text = "Saved my_file.txt (2 < 3)!";
  const { stack, telegram, ask } = await startBot({ script: text });
  const deliveries = async () => (await stack.client.deliveries.list({ channel: "telegram" })).data;
  telegram.requests.length = 0;
  telegram.before = (_, { parse_mode }) => {
    if (parse_mode)
      throw new Refusal(400, "Bad Request: can't parse entities: Unsupported start tag at byte offset 21");
  };
  await ask("Save it");
  await until(async () => (await deliveries())[0].status === "delivered");
  expect(telegram.calls("sendMessage").map(({ body }) => [body.parse_mode, body.text])).toEqual([
    ["HTML", "Saved my_file.txt (2 &lt; 3)!"],
    [undefined, text],
  ]);

  telegram.before = (method, body) => {
    if (method === "sendMessage" && body.text.includes("no tasks"))
      throw new Refusal(403, "Forbidden: bot was blocked by the user");
  };
  telegram.say(ANN, "/tasks");
  expect((await ask("/cron")).text).toMatch(/no cronjobs/);
  expect((await deliveries())[1]).toMatchObject({
    status: "failed",
    attempts: 1,
    last_error: expect.stringMatching(/blocked/),
  });
});

test("a refused token stops the bot until it is replaced, and an outage only delays it", async () => {
  const { stack, telegram, ask } = await startBot({ expectedErrors: /refused the bot token/ });
  const [revoked, release] = [telegram.token, latch()];
  stack.model.script = (request) => release.opened.then(() => echo(request));
  telegram.say(ANN, "before");
  await stack.model.request();
  await until(() => telegram.unconfirmed === 0 && telegram.isPolled);
  telegram.token = "4242:another-token-9876543210";
  await until(() => stack.logs.some(({ msg }) => msg.includes("refused the bot token")));
  const { length } = telegram.requests;
  release.open();
  await until(async () => (await stack.client.deliveries.list({ channel: "telegram" })).data[0]?.attempts > 1);
  expect(telegram.requests).toHaveLength(length);

  const failures = [new Error("hang up"), new Refusal(429, "Too Many Requests", { retry_after: 1 })];
  telegram.before = (method) => method === "getUpdates" && failures.length > 0 && Promise.reject(failures.shift());
  await stack.client.settings.update({ telegram: { botToken: telegram.token } });
  await telegram.message(/Heard: before/);
  expect((await ask("after")).text).toBe("Heard: after");
  expect(stack.logs.filter(({ msg }) => msg.includes("held up")).map(({ retry_ms }) => retry_ms)).toEqual([1000, 1000]);
  const written = JSON.stringify([stack.logs, await stack.sql("select * from deliveries")]);
  for (const token of [revoked, telegram.token]) expect(written).not.toContain(token.split(":")[1]);
});
