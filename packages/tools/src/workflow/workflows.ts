import type { LoadedWorkflow, WorkflowLoader } from "@taskherd/core/tasks/workflow-checks";
import { isRepeatable } from "@taskherd/engine/actions/action";
import { messageOf } from "@taskherd/engine/errors";
import type { Program } from "@taskherd/engine/program";
import type { WorkflowState } from "@taskherd/engine/workflow/program";
import { type Import, loadImports } from "../registry/modules.ts";
import type { Log } from "../registry/plain.ts";
import type { Registry } from "../registry/registry.ts";
import { remember } from "../registry/toolset.ts";
import type { ImportPolicy } from "./imports.ts";

declare module "@taskherd/core/tasks/workflow-checks" {
  interface LoadedWorkflow {
    /** The process's actions, under those that the workflow imports. */
    registry: Registry;
    /** Absent if the text or an import has a problem. */
    program?: Program<WorkflowState>;
  }
}

/** Turns workflow texts into programs, once for all the tasks that share a text. */
export class Workflows implements WorkflowLoader {
  readonly #registry: Registry;
  readonly #policy: ImportPolicy;
  readonly #log: Log;
  readonly #loaded = new Map<string, Promise<LoadedWorkflow>>();

  constructor(registry: Registry, policy: ImportPolicy, log: Log) {
    this.#registry = registry;
    this.#policy = policy;
    this.#log = log;
  }

  async load(text: string): Promise<LoadedWorkflow> {
    const loaded = await (this.#loaded.get(text) ?? remember(this.#loaded, text, this.#read(text)));
    // A missing import may be there next time.
    if (!loaded.program) this.#loaded.delete(text);
    return loaded;
  }

  async #read(text: string): Promise<LoadedWorkflow> {
    const [{ parseWorkflow }, { workflowProgram }] = await Promise.all([
      import("@taskherd/engine/workflow/parse"),
      import("@taskherd/engine/workflow/program"),
    ]);
    const parsed = parseWorkflow(text);
    const registry = parsed.imports.length > 0 ? this.#registry.child() : this.#registry;
    const importProblems = new Map<number, string>();
    for (const [index, wanted] of parsed.imports.entries()) {
      // A malformed one is among the text's own problems.
      if (Boolean(wanted.file) === Boolean(wanted.module)) continue;
      try {
        await loadImports(registry, [this.#policy.admit(wanted as Import)], this.#policy.folder, this.#log);
      } catch (error) {
        importProblems.set(index, messageOf(error).replaceAll("\n- ", " "));
      }
    }
    const imported = registry === this.#registry ? [] : registry.published().tools;
    const workflow = importProblems.size === 0 ? parsed.workflow : undefined;
    return {
      parsed,
      registry,
      program: workflow && workflowProgram(workflow, (name) => isRepeatable(registry.action(name))),
      imported,
      problems(actionNames) {
        // What a failed import would have brought is unknown, so no name can be called wrong.
        const isAction = (name: string): boolean => importProblems.size > 0 || actionNames.includes(name);
        return parsed.problems({ isAction, actionNames, importProblems });
      },
    };
  }
}
