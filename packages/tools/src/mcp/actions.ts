import { hash } from "node:crypto";
import type { CallToolResult, ContentBlock, Tool } from "@modelcontextprotocol/sdk/types.js";
import { type Json, type JsonObject, jsonObject } from "@taskherd/contract/json";
import { type Action, type ActionContext, action } from "@taskherd/engine/actions/action";
import { failure, outcomeUnknown, reply, type Verdict } from "@taskherd/engine/actions/results";
import { wireName } from "@taskherd/engine/model";
import { WIRE_NAME_LENGTH } from "../registry/registry.ts";
import type { CallOutcome } from "./connection.ts";

export interface ToolServer {
  name: string;
  approval: boolean | undefined;
  call(tool: string, args: JsonObject, ctx: ActionContext): Promise<CallOutcome>;
}

export function actionOf(server: ToolServer, tool: Tool): Action {
  const idempotent = Boolean(tool.annotations?.readOnlyHint || tool.annotations?.idempotentHint);
  const { $schema: _dialect, ...parameters } = tool.inputSchema as JsonObject;
  return action({
    name: nameOf(server.name, tool.name),
    description: tool.description ?? tool.title ?? tool.name,
    // The server checks the arguments against its own schema.
    schema: jsonObject,
    parameters: { properties: {}, ...parameters },
    idempotent,
    writesMemory: false,
    retry: idempotent ? 2 : 0,
    approval: server.approval,
    async handler(args, ctx) {
      const outcome = await server.call(tool.name, args, ctx);
      if (outcome.kind === "answered") return verdictOn(outcome.result);
      const subject = `The MCP server "${server.name}"`;
      if (outcome.kind === "rejected") return failure(`${subject} answered with an error: ${outcome.reason}`);
      if (outcome.kind === "unsent")
        throw new Error(`${subject} did not take the call, so it did not run: ${outcome.reason}`);
      const cause = `${subject} gave no answer to the call (${outcome.reason}).`;
      if (!idempotent) return outcomeUnknown(cause);
      if (outcome.kind === "silent") return failure(cause);
      throw new Error(cause);
    },
  });
}

/** MCP allows names that models do not. Those get a suffix that is the same on every worker. */
function nameOf(server: string, tool: string): string {
  const name = `${server}.${tool}`;
  if (/^[\w.-]+$/.test(name) && wireName(name).length <= WIRE_NAME_LENGTH) return name;
  const suffix = hash("sha256", tool, "hex").slice(0, 6);
  return `${`${server}.${tool.replace(/[^\w-]/g, "_")}`.slice(0, WIRE_NAME_LENGTH - 8)}_${suffix}`;
}

function verdictOn({ content, structuredContent, isError }: CallToolResult): Verdict {
  const text = content.map(textOf).join("\n") || JSON.stringify(structuredContent) || "Done.";
  return (isError ? failure : reply)(text, structuredContent as Json | undefined);
}

function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[${block.name}](${block.uri})`;
  if (block.type !== "resource") return `[${block.mimeType} content, not shown]`;
  return "text" in block.resource ? block.resource.text : `[${block.resource.uri}: binary content, not shown]`;
}
