import { randomBytes } from "node:crypto";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { launch, type Role, type Running } from "@taskherd/cli/serve/launch";
import { type Client, createClient } from "@taskherd/contract/client";
import { databaseNow } from "@taskherd/core/clock";
import pg from "pg";
import { pino } from "pino";
import { type Script, ScriptedModel } from "./model.ts";
import { Child, freePort, startPostgres, startRedis } from "./servers.ts";

export const BIN = fileURLToPath(new URL("../../dist/bin.js", import.meta.url));

export type Setup = "embedded" | "postgres" | "redis";
type Variables = Record<string, string | undefined>;

export interface StackOptions {
  setup: Setup;
  script?: Script;
  env?: Variables;
  /** A server to make the database in. Without one, the stack starts its own, which it can also crash. */
  sharedPostgres?: string;
  /** A data folder to copy, which saves making the embedded database. */
  embeddedTemplate?: string;
}

async function query(url, text, values = []) {
  const client = new pg.Client(url);
  await client.on("error", () => {}).connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** A fresh database, Redis, data folder and model, and the taskherd processes on them. It knows no test runner. */
export class Stack {
  setup: Setup;
  folder = mkdtempSync(join(tmpdir(), "taskherd-test-"));
  key = `th_${randomBytes(16).toString("hex")}`;
  /** All that a process gets. Nothing is inherited but PATH, so no real provider can be reached. */
  env: Variables;
  model: ScriptedModel;
  postgres?: Awaited<ReturnType<typeof startPostgres>>;
  redis?: Awaited<ReturnType<typeof startRedis>>;
  /** Where the API listens, unless it was given another PORT. */
  url: string;
  client: Client;
  /** What runs inside this process, and its log. */
  launched: Running[] = [];
  logs: { level: number; msg: string }[] = [];
  children: Child[] = [];
  #clockOffset = 0;
  #clockStoppedAt?: number;
  #cleanups: (() => unknown)[] = [() => rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 })];

  static async start({ setup, script, env, sharedPostgres, embeddedTemplate }: StackOptions) {
    const stack = new Stack();
    const port = await freePort();
    stack.setup = setup;
    stack.url = `http://127.0.0.1:${port}`;
    stack.client = stack.clientFor(stack.key);
    stack.model = await ScriptedModel.start(script);
    stack.defer(() => stack.model.stop());
    const dataDir = join(stack.folder, "data");
    if (setup === "embedded" && embeddedTemplate) cpSync(embeddedTemplate, dataDir, { recursive: true });
    if (setup === "redis") {
      stack.redis = await startRedis();
      stack.defer(stack.redis.stop);
    }
    stack.env = {
      PATH: process.env.PATH,
      HOME: stack.folder,
      PORT: String(port),
      DATABASE_URL: setup === "embedded" ? undefined : await stack.#makeDatabase(sharedPostgres),
      REDIS_URL: stack.redis?.url,
      TASKHERD_DATA_DIR: dataDir,
      TASKHERD_ADMIN_KEY: stack.key,
      TASKHERD_ENCRYPTION_KEY: randomBytes(32).toString("hex"),
      OPENAI_BASE_URL: stack.model.url,
      OPENAI_API_KEY: "sk-scripted-model-key",
      TASKHERD_MODEL: "openai:scripted",
      ...env,
    };
    return stack;
  }

  get core() {
    return this.launched.at(-1).core;
  }

  clientFor(apiKey: string, url = this.url) {
    return createClient({ url, apiKey });
  }

  /** Runs taskherd inside this process: quick, and its actions can be closures. */
  async launch(role: Role = "start", { env = {}, actions = [], files = [] } = {}) {
    const log = pino({ level: "info" }, { write: (line) => this.logs.push(JSON.parse(line)) });
    const running = await launch({
      role,
      log,
      files,
      actions,
      variables: { TASKHERD_GRACE_SECONDS: "0.2", ...this.env, ...env },
    });
    this.launched.push(running);
    this.defer(running.stop);
    return running;
  }

  /** Starts the built command with any arguments. */
  command(args: string[], env: Variables = {}, nodeArgs: string[] = []) {
    const child = new Child(process.execPath, [...nodeArgs, BIN, ...args], {
      cwd: this.folder,
      env: { ...this.env, ...env },
    });
    this.children.push(child);
    this.defer(() => child.kill());
    return child;
  }

  /** Starts a real process, and waits until it is ready. */
  async spawn(role: Role, { env = {}, files = [], nodeArgs = [] } = {}) {
    const child = this.command([role, ...files.flatMap((file) => ["--actions-file", file])], env, nodeArgs);
    await child.waitFor({ api: /api ready/, worker: /worker ready/, start: /Try a task/ }[role]);
    return child;
  }

  /** The fewest real processes that this set-up takes. The last one runs the tasks. */
  spawnAll(options = {}) {
    return Promise.all(
      (this.setup === "embedded" ? ["start"] : ["api", "worker"]).map((role: Role) => this.spawn(role, options)),
    );
  }

  /** Writes a file beside the data folder, and gives its path. */
  file(name: string, content: string) {
    const path = join(this.folder, name);
    writeFileSync(path, content);
    return path;
  }

  /** One request as the admin, with no retry. A string body is sent as it is. */
  async request(method: string, path: string, body?: unknown, headers = {}) {
    const response = await fetch(new URL(path, this.url), {
      method,
      headers: { authorization: `Bearer ${this.key}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  /** On the embedded set-up, this and the clock need `launch`. */
  async sql(text: string, values: unknown[] = []) {
    if (this.setup === "embedded") return (await this.core.database.backend.pool.query(text, values)).rows;
    return query(this.env.DATABASE_DIRECT_URL ?? this.env.DATABASE_URL, text, values);
  }

  now() {
    return databaseNow(this.core);
  }

  /** The clock runs on from there. Chores in this process run at once, and those of others within two seconds. */
  async setClock(time: string) {
    await this.#runClock(Date.parse(time) - Date.now());
  }

  async advanceClock(ms: number) {
    await this.#runClock(ms + (this.#clockStoppedAt ? this.#clockStoppedAt - Date.now() : this.#clockOffset));
  }

  /** The clock stands at that time, or at this moment, until it is next set or advanced. */
  async stopClock(time?: string) {
    this.#clockStoppedAt = Date.parse(time ?? (await this.now()));
    await this.#defineClock(`timestamptz '${new Date(this.#clockStoppedAt).toISOString()}'`);
  }

  async events(id: string) {
    return (await this.request("GET", `/v1/tasks/${id}/events?limit=500`)).body.data;
  }

  /** The first event of that type in the task's journal, once it is there. */
  async event(id: string, type: string) {
    for await (const event of this.client.tasks.events(id)) if (event.type === type) return event;
    throw new Error(`The task ended with no ${type}`);
  }

  /** Last in, first out. */
  defer(cleanup: () => unknown) {
    this.#cleanups.push(cleanup);
  }

  async stop() {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }

  async #runClock(offset: number) {
    [this.#clockOffset, this.#clockStoppedAt] = [offset, undefined];
    await this.#defineClock(`date_bin('1 ms', statement_timestamp() + interval '${offset} ms', timestamptz 'epoch')`);
  }

  async #defineClock(now: string) {
    await this.sql(`create or replace function taskherd_now() returns timestamptz language sql stable return ${now}`);
    for (const { worker } of this.launched) worker?.runChores();
  }

  async #makeDatabase(server?: string) {
    if (!server) {
      this.postgres = await startPostgres({ durable: true });
      this.defer(this.postgres.stop);
      return this.postgres.url;
    }
    const name = `test_${randomBytes(6).toString("hex")}`;
    await query(server, `create database ${name}`);
    this.defer(() => query(server, `drop database ${name} with (force)`));
    return new URL(`/${name}`, server).href;
  }
}
