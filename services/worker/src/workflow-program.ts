import type { Program } from "@taskherd/engine/program";
import type { Claim } from "./claim.ts";

/** Gives the claim its workflow's imports. Returns the program, or what this worker lacks to run it. */
export async function loadWorkflow(claim: Claim, text: string): Promise<Program<unknown> | string[]> {
  const { program, registry, parsed, problems } = await claim.core.workflows.load(text);
  if (!program) return problems([...parsed.uses]).map(({ path, message }) => `the workflow's ${path} (${message})`);
  claim.registry = registry;
  const toolset = claim.toolset();
  const lacking = [...parsed.uses].filter((name) => !toolset.find(name) && !registry.action(name));
  return lacking.length > 0 ? lacking.map((name) => `action "${name}"`) : program;
}
