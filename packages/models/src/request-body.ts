import { isJsonObject, type JsonObject } from "@taskherd/contract/json";
import type { ModelOptions } from "@taskherd/contract/tasks";
import type { Message, ToolDefinition } from "@taskherd/engine/model";
import { toJson } from "@taskherd/engine/storable";
import type { Fields, Wire } from "./protocols/protocol.ts";

export interface Prompt {
  system: string;
  messages: readonly Message[];
  /** Pass the same array while the tools are the same: its wire form is cached by identity. */
  tools: readonly ToolDefinition[];
  options?: ModelOptions;
}

const HEADS_PER_TOOL_LIST = 64;
/** What `extra_body` may not replace: the journal, the guards and the bill all depend on these. */
const RESERVED = new Set(["model", "stream", "messages", "input", "system", "instructions", "tools"]);

/** Makes the function that writes request bodies, encoding each pair of tool list and system prompt only once. */
export function bodyWriter(wire: Wire): (prompt: Prompt) => Buffer {
  const heads = new WeakMap<readonly ToolDefinition[], Map<string, Buffer>>();

  function headOf(system: string, tools: readonly ToolDefinition[]): Buffer {
    const known = heads.get(tools)?.get(system);
    if (known) return known;
    const bySystem = heads.get(tools) ?? new Map<string, Buffer>();
    if (bySystem.size >= HEADS_PER_TOOL_LIST) bySystem.clear();
    const head = Buffer.from(wire.head(system, tools));
    heads.set(tools, bySystem.set(system, head));
    return head;
  }

  function endingOf(options: ModelOptions, messages: readonly Message[]): string {
    const settings = wire.settings(options, messages);
    const json = toJson(options.extra_body ? withExtras(settings, options.extra_body) : settings);
    return json === "{}" ? "]}" : `],${json.slice(1)}`;
  }

  const usualEnding = endingOf({}, []);
  return ({ system, messages, tools, options }) => {
    const head = headOf(system, tools);
    const rest = wire.history(messages, tools.length > 0) + (options ? endingOf(options, messages) : usualEnding);
    const body = Buffer.allocUnsafe(head.length + Buffer.byteLength(rest));
    body.set(head);
    body.write(rest, head.length);
    return body;
  };
}

/** An object joins the one that is already there, and null removes a field. */
function withExtras(settings: Fields, extras: JsonObject): Fields {
  const added = Object.entries(extras)
    .filter(([name]) => !RESERVED.has(name))
    .map(([name, value]) => {
      const present = settings[name];
      return [name, isJsonObject(present) && isJsonObject(value) ? { ...present, ...value } : (value ?? undefined)];
    });
  return { ...settings, ...Object.fromEntries(added) };
}
