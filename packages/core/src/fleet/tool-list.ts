import type { Tool, ToolList } from "@taskherd/contract/tools";
import type { Core } from "../core.ts";

function firstOfEach<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}

export const keyOfTool = ({ name, context = "" }: Tool): string => `${context} ${name}`;

/** What this process or any worker can run. Inputs run in the API, so only its own are listed. */
export async function listTools(core: Core): Promise<Omit<ToolList, "next_cursor">> {
  const { all } = await core.catalogue.read(core);
  const [tools, contexts, modules] = [
    all.flatMap((each) => each.tools),
    all.flatMap((each) => each.contexts),
    all.flatMap((each) => each.modules),
  ];
  return {
    data: firstOfEach(tools, keyOfTool),
    contexts: firstOfEach(contexts, ({ type }) => type),
    inputs: core.catalogue.local().inputs,
    modules: firstOfEach(modules, ({ source }) => source),
  };
}
