import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { NO_IDLE_CLOSE } from "./servers.ts";
import type { Stack } from "./stack.ts";

const MIB = 1024 * 1024;
const TAGS = /^(b|strong|i|em|u|ins|s|strike|del|span|tg-spoiler|a|code|pre|blockquote)$/;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"' };

export class Refusal extends Error {
  constructor(
    readonly code: number,
    description: string,
    readonly parameters?: { retry_after: number },
  ) {
    super(description);
  }
}

function check(holds: unknown, description: string) {
  if (!holds) throw new Refusal(400, `Bad Request: ${description}`);
}

/** What a reader sees of a message in Telegram's HTML. Throws where the documented rules are broken. */
export function visibleText(html: string): string {
  const open: string[] = [];
  const valid = (holds, why) => check(holds, `can't parse entities: ${why}`);
  const text = html.replace(
    /<(\/?)([\w-]+)(?: [\w-]+="[^"<>]*")*>|&(?:lt|gt|amp|quot);|[<>&]/g,
    (mark, closes, tag) => {
      if (!tag) return ENTITIES[mark] ?? valid(false, `a bare ${mark}`);
      valid(TAGS.test(tag), `unsupported tag ${tag}`);
      if (closes) valid(open.pop() === tag, `unmatched end tag ${tag}`);
      else {
        const around = open.filter((each) => each !== "blockquote" || tag === "blockquote");
        const isCode = (each) => each === "code" || each === "pre";
        const namesLanguage = tag === "code" && around.join() === "pre";
        const clash = around.some(
          (each) => isCode(each) || isCode(tag) || (each === tag && /^(a|blockquote)$/.test(tag)),
        );
        valid(namesLanguage || !clash, `${tag} inside ${open}`);
        open.push(tag);
      }
      return "";
    },
  );
  valid(open.length === 0, `no end tag for ${open}`);
  return text;
}

/** grammy's multipart headers are terser than `Response.formData` accepts. */
function parseForm(body: Buffer, boundary: string) {
  const fields = {};
  for (const part of `\r\n${body.toString("latin1")}`.split(`\r\n--${boundary}`).slice(1, -1)) {
    const end = part.indexOf("\r\n\r\n");
    const [, key, name] = /name="(\w+)"(?:;filename=([^;\r]+))?/.exec(
      Buffer.from(part.slice(0, end), "latin1").toString(),
    );
    const bytes = Buffer.from(part.slice(end + 4), "latin1");
    fields[key] = name ? { name, bytes } : bytes.toString();
  }
  for (const key of ["photo", "document"]) fields[key] &&= fields[fields[key].replace("attach://", "")];
  return fields;
}

/** A Bot API that keeps to the documented limits, offsets and errors. */
export class MockTelegram {
  token = "4242:mock-bot-token-0123456789";
  url = "";
  /** Every call, refused ones included. */
  requests = [];
  /** What reached a chat: `text` is what its reader sees. */
  sent = [];
  /** How often one getUpdates cut off another. */
  conflicts = 0;
  /** Runs before each call. It can throw a `Refusal`, or hold the call up. */
  before: (method: string, body) => unknown = () => {};
  #updates = [];
  #nextId = 1000;
  #files = new Map<string, Buffer>();
  #events = new EventEmitter().setMaxListeners(0);
  #polling?: AbortController;

  static async start(stack: Stack) {
    const telegram = new MockTelegram();
    const server = createServer(NO_IDLE_CLOSE, (request, response) => telegram.#serve(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    stack.defer(() => server.close().closeAllConnections());
    telegram.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    stack.env.TASKHERD_TELEGRAM_URL = telegram.url;
    return telegram;
  }

  /** The updates that the bot has not yet told Telegram to forget. */
  get unconfirmed() {
    return this.#updates.length;
  }

  /** Whether a getUpdates waits for an update. */
  get isPolled() {
    return this.#polling?.signal.aborted === false;
  }

  /** Answers the waiting getUpdates as its timeout would. */
  endPoll() {
    this.#polling.abort();
  }

  calls(method: string) {
    return this.requests.filter((request) => request.method === method);
  }

  /** A message from that account: its text, or its fields. */
  say(account: number, given: string | object) {
    const fields = typeof given === "string" ? { text: given } : given;
    const chat = { id: account, type: "private" };
    this.#push({ message: { message_id: this.#nextId, date: 1, from: userOf(account), chat, ...fields } });
  }

  press(account: number, { message_id, chat_id, buttons }, label: string) {
    const data = buttons.find(({ text }) => text === label).callback_data;
    const message = { message_id, chat: { id: chat_id } };
    this.#push({ callback_query: { id: `q${this.#nextId}`, from: userOf(account), message, data } });
  }

  /** Stores a file, and gives the fields by which a message refers to it. */
  file(content: string | Buffer, fields = {}) {
    const file_id = `file${this.#files.size}`;
    this.#files.set(file_id, Buffer.from(content));
    return { file_id, file_size: content.length, ...fields };
  }

  /** The first message with that text or file name, whether it has come already or is still to come. */
  async message(pattern: RegExp) {
    for (;;) {
      const found = this.sent.find(({ text, file }) => pattern.test(file?.name ?? text));
      if (found) return found;
      await once(this.#events, "sent");
    }
  }

  #push(update) {
    this.#updates.push({ update_id: this.#nextId++, ...update });
    this.#events.emit("update");
  }

  async #serve(request, response) {
    const [, isFile, token, method] = /^(\/file)?\/bot([^/]+)\/(.+)$/.exec(request.url);
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    try {
      const raw = await buffer(request);
      const boundary = /boundary=(.+)/.exec(request.headers["content-type"] ?? "")?.[1];
      const body = boundary ? parseForm(raw, boundary) : JSON.parse(raw.toString() || "{}");
      const name = isFile ? "download" : method;
      this.requests.push({ method: name, body });
      if (token !== this.token) throw new Refusal(401, "Unauthorized");
      await this.before(name, body);
      if (isFile) response.end(this.#files.get(method.replace("files/", "")));
      else response.end(JSON.stringify({ ok: true, result: await this.#answer(method, body, gone) }));
    } catch (error) {
      if (!(error instanceof Refusal)) return response.destroy();
      const { code: error_code, message: description, parameters } = error;
      response.writeHead(error_code).end(JSON.stringify({ ok: false, error_code, description, parameters }));
    }
  }

  #answer(method, body, gone) {
    if (method === "getMe") return { id: Number.parseInt(this.token, 10), is_bot: true, username: "herd_bot" };
    if (method === "getUpdates") return this.#getUpdates(body, gone);
    if (/^send(Message|Photo|Document)$/.test(method)) return this.#send(method, body);
    if (method === "getFile") {
      check(this.#files.has(body.file_id), "invalid file_id");
      check(this.#files.get(body.file_id).length <= 20 * MIB, "file is too big");
      return { file_id: body.file_id, file_path: `files/${body.file_id}` };
    }
    if (method === "answerCallbackQuery") check((body.text ?? "").length <= 200, "MESSAGE_TOO_LONG");
    else if (method === "setMyCommands")
      for (const { command } of body.commands) check(/^[a-z0-9_]{1,32}$/.test(command), "BOT_COMMAND_INVALID");
    else if (!/^(sendChatAction|editMessageReplyMarkup)$/.test(method)) throw new Refusal(404, "Not Found");
    return true;
  }

  async #getUpdates({ offset = 0, limit = 100, timeout = 0 }, gone: AbortController) {
    if (this.#polling && !this.#polling.signal.aborted) {
      this.conflicts++;
      this.#polling.abort(new Refusal(409, "Conflict: terminated by other getUpdates request"));
    }
    this.#polling = gone;
    this.#updates = this.#updates.filter(({ update_id }) => update_id >= offset);
    const timer = setTimeout(() => gone.abort(), timeout * 1000);
    if (this.#updates.length === 0) await once(this.#events, "update", { signal: gone.signal }).catch(() => {});
    clearTimeout(timer);
    if (gone.signal.reason instanceof Refusal) throw gone.signal.reason;
    gone.abort();
    return this.#updates.slice(0, limit);
  }

  #send(method, { chat_id, text: given, caption = "", parse_mode, reply_markup, photo, document }) {
    const file = photo ?? document;
    const text = file ? caption : parse_mode === "HTML" ? visibleText(given) : given;
    check(file || text.trim(), "message text is empty");
    check(text.isWellFormed(), "strings must be encoded in UTF-8");
    check(text.length <= (file ? 1024 : 4096), "message is too long");
    check(!photo || (photo.bytes.length <= 10 * MIB && /^.PNG/.test(photo.bytes)), "IMAGE_PROCESS_FAILED");
    if (document?.bytes.length > 50 * MIB) throw new Refusal(413, "Request Entity Too Large");
    const buttons = reply_markup?.inline_keyboard.flat();
    for (const { callback_data } of buttons ?? []) check(Buffer.byteLength(callback_data) <= 64, "BUTTON_DATA_INVALID");
    const message = { message_id: this.sent.length + 1, chat_id: Number(chat_id) };
    this.sent.push({ ...message, method, text, html: parse_mode && given, file, buttons });
    this.#events.emit("sent");
    return message;
  }
}

const userOf = (id: number) => ({
  id,
  is_bot: false,
  first_name: "Account",
  last_name: `${id}`,
  username: `user${id}`,
});

/** Turns the bot on, and has this account ask for access and get it. */
export async function linkAccount(
  stack: Stack,
  telegram: MockTelegram,
  account: number,
  { userId = "", batchingDelayMs = 0 } = {},
) {
  await stack.client.settings.update({ telegram: { enabled: true, botToken: telegram.token, batchingDelayMs } });
  telegram.say(account, "/start");
  await telegram.message(new RegExp(`Please wait.*\\(${account}\\)`));
  const user_id = userId || (await stack.client.me()).id;
  await stack.request("PATCH", `/v1/telegram/accounts/${account}`, { status: "approved", user_id });
  telegram.sent.length = 0;
}

/** Dates incoming messages ahead, so that no batch closes however slow the test is, until the result is called. */
export async function holdBatches(stack: Stack) {
  const dateAs = (time: string) => stack.sql(`alter table telegram_inbox alter received_at set default ${time}`);
  await dateAs("'2999-01-01'");
  return async () => {
    await dateAs("taskherd_now()");
    await stack.sql("update telegram_inbox set received_at = taskherd_now() - (60 - seq) * interval '1 second'");
  };
}
