import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "@taskherd/contract/json";
import type { McpServer } from "@taskherd/contract/settings";
import type { ActionContext } from "@taskherd/engine/actions/action";
import { messageOf } from "@taskherd/engine/errors";

const HANDSHAKE_MS = 30_000;
const SILENCE_MS = 10 * 60_000;
const MOST_PAGES = 100;

export type CallOutcome =
  | { kind: "answered"; result: CallToolResult }
  /** `unsent`: the server never took the call. `lost` and `silent`: it may have run it. */
  | { kind: "unsent" | "rejected" | "lost" | "silent"; reason: string };

export interface Listeners {
  closed(): void;
  toolsChanged(): void;
  stderr(line: string): void;
}

/** One session with an MCP server. Once closed it stays closed. */
export class Connection {
  closed = false;
  readonly #client = new Client({ name: "taskherd", version: "1" });
  readonly #transport: StdioClientTransport | StreamableHTTPClientTransport;
  #probe: Promise<void> | undefined;

  constructor(config: McpServer, on: Listeners) {
    if ("url" in config) {
      const requestInit = { headers: config.headers };
      this.#transport = new StreamableHTTPClientTransport(new URL(config.url), { requestInit });
    } else {
      // Of our own environment the SDK passes on only HOME, LOGNAME, PATH, SHELL, TERM and USER.
      const { command, args, env } = config;
      this.#transport = new StdioClientTransport({ command, args, env, stderr: "pipe" });
      createInterface({ input: this.#transport.stderr as Readable }).on("line", on.stderr);
    }
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, on.toolsChanged);
    this.#client.onclose = (): void => {
      if (this.closed) return;
      this.closed = true;
      on.closed();
    };
  }

  async open(): Promise<void> {
    await this.#client.connect(this.#transport, { timeout: HANDSHAKE_MS });
    // Over HTTP a dead server shows only as an error, and the SDK would leave its calls waiting.
    if (this.#transport instanceof StreamableHTTPClientTransport) this.#client.onerror = () => void this.#closeIfDead();
  }

  async tools(): Promise<Tool[]> {
    const tools: Tool[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const request = { method: "tools/list", params: { cursor } };
      const page = await this.#client.request(request, ListToolsResultSchema, { timeout: HANDSHAKE_MS });
      tools.push(...page.tools);
      cursor = page.nextCursor;
      if (!cursor) return tools;
    }
    throw new Error(`its list of tools did not end after ${MOST_PAGES} pages`);
  }

  async call(name: string, args: JsonObject, { abortSignal, progress }: ActionContext): Promise<CallOutcome> {
    // The SDK never removes its listener, so it does not get the task's own signal.
    const own = new AbortController();
    const abort = (): void => own.abort(abortSignal.reason);
    abortSignal.throwIfAborted();
    abortSignal.addEventListener("abort", abort);
    try {
      const result = await this.#client.request(
        { method: "tools/call", params: { name, arguments: args } },
        CallToolResultSchema,
        {
          signal: own.signal,
          timeout: SILENCE_MS,
          resetTimeoutOnProgress: true,
          onprogress: (update) => progress(update as JsonObject),
        },
      );
      return { kind: "answered", result };
    } catch (error) {
      abortSignal.throwIfAborted();
      const kind = kindOf(error);
      if (kind === "unsent") await this.#closeIfDead();
      return { kind, reason: reasonOf(error) };
    } finally {
      abortSignal.removeEventListener("abort", abort);
    }
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  #closeIfDead(): Promise<void> {
    this.#probe ??= this.#client
      .ping({ timeout: HANDSHAKE_MS })
      .then(undefined, (error) => (kindOf(error) === "rejected" ? undefined : this.close()))
      .then(() => {
        this.#probe = undefined;
      });
    return this.#probe;
  }
}

function kindOf(error: unknown): Exclude<CallOutcome["kind"], "answered"> {
  if (error instanceof McpError) {
    if (error.code === ErrorCode.RequestTimeout) return "silent";
    // Servers use the same code for errors of their own.
    return error.code === ErrorCode.ConnectionClosed && /connection closed/i.test(error.message) ? "lost" : "rejected";
  }
  const status = error instanceof StreamableHTTPError ? (error.code ?? 0) : 0;
  const refused = (error as { cause?: { code?: string } }).cause?.code === "ECONNREFUSED";
  return refused || (status >= 400 && status < 500 && status !== 408) ? "unsent" : "lost";
}

/** `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export const reasonOf = (error: unknown): string => messageOf((error as Error | undefined)?.cause ?? error);
