import { estimateTokens } from "@taskherd/engine/agent/text";
import type { ToolDefinition } from "@taskherd/engine/model";
import type { Toolset } from "@taskherd/tools/registry/toolset";
import type { Claim } from "../claim.ts";
import { BLOCKS } from "./blocks.ts";

const lastPrompts = new WeakMap<Claim, { blocks: string[]; text: string }>();

/** Rebuilt for every model call, so that a change of settings or tools shows at once. */
export async function systemPrompt(claim: Claim, toolset: Toolset): Promise<string> {
  // Facts are kept in the language of their conversation, whatever that of replies is.
  if (claim.task.kind === "extraction") return claim.task.spec.instructions ?? "";
  const offers = (name: string): boolean => namesOf(toolset.definitions).has(name);
  const blocks: string[] = [];
  for (const block of BLOCKS) {
    const written = block({ claim, toolset, offers });
    const text = written instanceof Promise ? await written : written;
    if (text) blocks.push(text);
  }
  // The same string as last time, so that it is not hashed again to find its wire form.
  const last = lastPrompts.get(claim);
  if (last?.blocks.length === blocks.length && last.blocks.every((block, at) => block === blocks[at])) return last.text;
  const text = blocks.join("\n\n");
  lastPrompts.set(claim, { blocks, text });
  return text;
}

function perToolList<T>(work: (tools: readonly ToolDefinition[]) => T): (tools: readonly ToolDefinition[]) => T {
  const known = new WeakMap<readonly ToolDefinition[], T>();
  return (tools) => known.get(tools) ?? (known.set(tools, work(tools)).get(tools) as T);
}

const namesOf = perToolList((tools) => new Set(tools.map(({ name }) => name)));
const tokensOfTools = perToolList((tools) => estimateTokens(JSON.stringify(tools)));

export const tokensOfPreamble = (system: string, tools: readonly ToolDefinition[]): number =>
  estimateTokens(system) + tokensOfTools(tools);
