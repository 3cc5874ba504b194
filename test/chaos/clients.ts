import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Fleet } from "./fleet.ts";
import { newTask, SLOT_SECONDS } from "./plans.ts";
import type { Random } from "./random.ts";

/** What the API has told its clients, and what their webhook has heard. */
export interface Promises {
  tasks: { id: string; name: string; webhook: boolean }[];
  /** Answers and steers, each with a word of its own. */
  words: { task: string; word: string }[];
  answered: string[];
  cancelsAsked: string[];
  cancelled: string[];
  reminders: string[];
  cronjobs: string[];
  webhooks: { id: string; type: string; about: string }[];
  /** Responses that no fault explains. */
  surprises: string[];
}

export class Clients {
  promises: Promises = {
    tasks: [],
    words: [],
    answered: [],
    cancelsAsked: [],
    cancelled: [],
    reminders: [],
    cronjobs: [],
    webhooks: [],
    surprises: [],
  };
  #count = 0;
  #webhookUrl = "";

  constructor(
    private fleet: Fleet,
    private random: Random,
  ) {}

  async start() {
    const receiver = createServer(async (request, response) => {
      const body = await json(request).catch(() => undefined);
      const { type, data } = (body ?? {}) as { type: string; data: { id: string } };
      if (data) this.promises.webhooks.push({ id: String(request.headers["webhook-id"]), type, about: data.id });
      response.writeHead(this.random.chance(0.1) ? 500 : 204).end();
    }).listen(0, "127.0.0.1");
    await once(receiver, "listening");
    this.fleet.stack.defer(() => receiver.close().closeAllConnections());
    this.#webhookUrl = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
    for (let n = 0; n < 3; n++) {
      const cronjob = {
        name: `cron-${n}`,
        schedule: `*/${SLOT_SECONDS} * * * * *`,
        prompt: "plan(charge;20)",
        overlap: "allow",
      };
      this.promises.cronjobs.push((await this.#create("/v1/cronjobs", cronjob)).id);
    }
  }

  /** Submits one task, and perhaps meddles with it. */
  async submit() {
    const { random, promises } = this;
    const name = `task-${++this.#count}`;
    const input = newTask(random);
    const [webhook, steers, cancels, reminds] = [0.1, 0.15, 0.05, 0.03].map(random.chance);
    const delay = random.between(0, 600);
    const { id } = await this.#create("/v1/tasks", {
      ...input,
      name,
      webhook_url: webhook ? this.#webhookUrl : undefined,
    });
    promises.tasks.push({ id, name, webhook });
    await sleep(delay);
    if (steers && input.prompt) await this.#say(id, "messages");
    if (cancels) {
      promises.cancelsAsked.push(id);
      if ((await this.#send("POST", `/v1/tasks/${id}/cancel`))?.status === 200) promises.cancelled.push(id);
    }
    if (reminds) {
      const reminder = { message: name, in_seconds: 1 + delay / 100, webhook_url: this.#webhookUrl };
      promises.reminders.push((await this.#create("/v1/reminders", reminder)).id);
    }
  }

  /** Two people answer each question at once. A node whose outcome is unknown is skipped. */
  async answerPaused() {
    const paused = (await this.#send("GET", "/v1/tasks?status=paused&limit=200"))?.body.data ?? [];
    const answer = async ({ id, pending: { id: pending_id, kind } }) => {
      if (kind === "interrupt") return this.#send("POST", `/v1/tasks/${id}/resume`, { action: "skip", pending_id });
      if (await this.#say(id, "resume", { pending_id })) this.promises.answered.push(`${id} ${pending_id}`);
    };
    await Promise.all([...paused, ...paused].map(answer));
  }

  async stopCronjobs() {
    for (const id of this.promises.cronjobs) await this.#insist("PATCH", `/v1/cronjobs/${id}`, { enabled: false });
  }

  async #say(task: string, route: string, fields = {}) {
    const word = `word-${++this.#count}-`;
    const response = await this.#send("POST", `/v1/tasks/${task}/${route}`, { message: word, ...fields });
    return response?.status === 200 && this.promises.words.push({ task, word });
  }

  #create(path: string, body: object) {
    return this.#insist("POST", path, body, { "idempotency-key": `key-${++this.#count}` });
  }

  async #insist(method: string, path: string, body: object, headers = {}) {
    for (;;) {
      const response = await this.#send(method, path, body, headers);
      if (response?.status < 300) return response.body;
      if (response?.status < 500) throw new Error(`${method} ${path}: ${JSON.stringify(response.body)}`);
      await sleep(500);
    }
  }

  /** Gives nothing if no whole answer came. */
  async #send(method: string, path: string, body?: object, headers = {}) {
    const response = await fetch(this.random.pick(this.fleet.urls) + path, {
      method,
      headers: {
        authorization: `Bearer ${this.fleet.stack.key}`,
        ...(body && { "content-type": "application/json" }),
        ...headers,
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(20_000),
    })
      .then(async (answer) => ({ status: answer.status, body: await answer.json() }))
      .catch(() => undefined);
    if (response && ![200, 201, 409, 503].includes(response.status))
      this.promises.surprises.push(`${method} ${path}: ${response.status} ${JSON.stringify(response.body)}`);
    return response;
  }
}
