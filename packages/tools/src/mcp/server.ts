import type { JsonObject } from "@taskherd/contract/json";
import type { McpServer } from "@taskherd/contract/settings";
import type { ActionContext } from "@taskherd/engine/actions/action";
import type { Log } from "../registry/plain.ts";
import type { Registry } from "../registry/registry.ts";
import { actionOf, type ToolServer } from "./actions.ts";
import { type CallOutcome, Connection, reasonOf } from "./connection.ts";
import { credentialsOf } from "./credentials.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;

/** Keeps one server's tools in the registry. They stay there while it is down, and a call connects again. */
export class Server implements ToolServer {
  readonly name: string;
  readonly approval: boolean | undefined;
  readonly #source: string;
  readonly #config: McpServer;
  readonly #registry: Registry;
  readonly #log: Log;
  readonly #calls = new Set<Promise<unknown>>();
  #connection: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #retired = false;
  #listed = "";
  #lastWords = "";

  constructor(name: string, config: McpServer, registry: Registry, log: Log) {
    this.name = name;
    this.approval = config.approval;
    this.#source = `mcp:${name}`;
    this.#config = config;
    this.#registry = registry;
    this.#log = log;
  }

  /** Resolves after the first try. Further ones follow until the tools are known. */
  async start(retryMs = FIRST_RETRY_MS): Promise<void> {
    try {
      await this.#connect();
    } catch (error) {
      if (this.#retired) return;
      this.#warn(`is not reachable, so its tools are missing: ${reasonOf(error)} ${this.#lastWords}`);
      this.#retry = setTimeout(() => this.start(Math.min(retryMs * 2, LONGEST_RETRY_MS)), retryMs).unref();
    }
  }

  async call(tool: string, args: JsonObject, ctx: ActionContext): Promise<CallOutcome> {
    const call = this.#send(tool, args, ctx).then((outcome) => {
      // A server that restarted has forgotten the session.
      return outcome.kind === "unsent" && this.#connection?.closed ? this.#send(tool, args, ctx) : outcome;
    });
    this.#calls.add(call);
    return this.#masked(await call.finally(() => this.#calls.delete(call)));
  }

  /** Withdraws the tools at once, and disconnects when the calls in flight have ended. */
  async retire(): Promise<void> {
    this.#retired = true;
    clearTimeout(this.#retry);
    this.#registry.remove(this.#source);
    await Promise.allSettled(this.#calls);
    await this.disconnect();
  }

  async disconnect(): Promise<void> {
    await this.#connection?.close();
  }

  async #send(tool: string, args: JsonObject, ctx: ActionContext): Promise<CallOutcome> {
    let connection: Connection;
    try {
      connection = await this.#connect();
    } catch (error) {
      return { kind: "unsent", reason: reasonOf(error) };
    }
    return connection.call(tool, args, ctx);
  }

  async #connect(): Promise<Connection> {
    if (this.#retired) throw new Error("its settings have changed");
    if (!this.#opening && this.#connection && !this.#connection.closed) return this.#connection;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #open(): Promise<Connection> {
    let isOpen = false;
    const connection: Connection = new Connection(this.#config, {
      closed: () =>
        isOpen && !this.#retired && this.#warn(`has gone; the next call connects again. ${this.#lastWords}`),
      toolsChanged: () =>
        void this.#list(connection).catch((error) => this.#warn(`listed no tools: ${reasonOf(error)}`)),
      stderr: (line) => {
        this.#lastWords = `Its last output: ${this.#masked(line).slice(0, 500)}`;
        this.#log.debug(`MCP server "${this.name}": ${this.#masked(line)}`);
      },
    });
    this.#connection = connection;
    try {
      await connection.open();
      await this.#list(connection);
    } catch (error) {
      await connection.close();
      connection.closed = true;
      throw error;
    }
    isOpen = true;
    return connection;
  }

  async #list(connection: Connection): Promise<void> {
    const tools = (await connection.tools()).filter((tool) => tool.execution?.taskSupport !== "required");
    const listed = JSON.stringify(tools);
    if (this.#retired || listed === this.#listed) return;
    this.#listed = listed;
    this.#registry.remove(this.#source);
    for (const tool of tools) {
      const action = actionOf(this, tool);
      if (this.#registry.action(action.name))
        this.#warn(`has a tool whose name is taken, and is left out: ${action.name}`);
      else this.#registry.add([action], this.#source);
    }
  }

  #warn(what: string): void {
    this.#log.warn(this.#masked(`MCP server "${this.name}" ${what}`.trim()));
  }

  /** Servers echo their credentials in errors, and some in results. */
  #masked<Value>(value: Value): Value {
    const secrets = credentialsOf(this.#config);
    if (secrets.length === 0) return value;
    return JSON.parse(JSON.stringify(value), (_, member) =>
      typeof member === "string" ? secrets.reduce((text, secret) => text.replaceAll(secret, "***"), member) : member,
    );
  }
}
