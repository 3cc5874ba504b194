// `taskherd/testing`: the real agent loop, registry and approvals, with a scripted model and no database.
import type { Json, JsonObject } from "@taskherd/contract/json";
import { describeIssues } from "@taskherd/contract/problems";
import { settings } from "@taskherd/contract/settings";
import {
  type Pending,
  type ResumeInput,
  type TaskError,
  type TaskEvent,
  type TaskInput,
  type TaskStatus,
  taskInput,
} from "@taskherd/contract/tasks";
import type { Action } from "@taskherd/engine/actions/action";
import { type Context, instanceOf, instructionsOf } from "@taskherd/engine/actions/context";
import { type AgentState, agentProgram } from "@taskherd/engine/agent/program";
import type { Entry } from "@taskherd/engine/journal";
import { type Message, type ToolCall, wireName } from "@taskherd/engine/model";
import { MemoryHost, type ScriptedReply } from "@taskherd/engine/testing/memory-host";
import { controlTools } from "@taskherd/tools/control";
import { type Registrable, Registry } from "@taskherd/tools/registry/registry";

/** What the model was sent. `instructions` are those of the task's context. */
export interface TestRequest {
  messages: readonly Message[];
  tools: string[];
  instructions: string | undefined;
}

/** A final answer, one call, or the calls of one turn. */
export type Reply = string | ToolCall | ToolCall[];

export interface TestOptions {
  /** Actions, outputs and contexts. `ask_user` and `finish` are always there. */
  use?: readonly Registrable[];
  /** The model's replies in order, or a function that gives each. */
  script: readonly Reply[] | ((request: TestRequest) => Reply | Promise<Reply>);
  /** In place of the context's first memory. */
  memory?: JsonObject;
  secrets?: Record<string, string>;
  userId?: string;
}

export interface TestResult {
  name: string;
  text: string;
  details: Json | undefined;
  isError: boolean;
}

export const call = (name: string, args: JsonObject = {}): ToolCall => ({
  id: "",
  name: wireName(name),
  arguments: args,
});

/** Runs an agent task until it ends or pauses. `fields` are those of `POST /v1/tasks`. */
export async function testTask(fields: TaskInput, options: TestOptions): Promise<TestTask> {
  const checked = taskInput.required({ prompt: true }).safeParse(fields);
  if (!checked.success) throw new Error(describeIssues(checked.error.issues));
  const registry = new Registry({ warn() {} });
  registry.add([...controlTools(), ...(options.use ?? [])], "the test");
  const missing = registry.missing(fields);
  if (missing.length > 0) throw new Error(`The task names ${missing.join(", ")}: add it to "use"`);

  const context = fields.context && registry.context(fields.context.type);
  const instance = context && instanceOf(context, fields.context?.args);
  const memory = options.memory ?? (await instance?.firstMemory()) ?? {};
  const requests: TestRequest[] = [];
  const find = (name: string): Action | undefined => registry.toolset(host.context).find(name);
  const host: MemoryHost<AgentState> = new MemoryHost({
    program: agentProgram({
      overlaps: (name) => find(name)?.idempotent === true,
      loopDetection: () => settings.parse({}).tasks.loopDetection,
      contextWindow: () => undefined,
      overheadTokens: () => 0,
    }),
    spec: { ...(context?.maxSteps && { max_steps: context.maxSteps }), ...fields },
    run: {
      id: instance?.id ?? "",
      args: instance?.args ?? {},
      memory,
      secrets: options.secrets ?? {},
      userId: options.userId ?? "user",
    },
    actions: find,
    model({ messages }) {
      requests.push(requestOf(messages, registry, context, host));
      return nextReply(options.script, requests);
    },
  });
  await host.run();
  return new TestTask(host, requests);
}

function requestOf(
  messages: readonly Message[],
  registry: Registry,
  context: Context | undefined,
  { context: run }: MemoryHost<AgentState>,
): TestRequest {
  const { definitions, find } = registry.toolset(run);
  const tools = definitions.map(({ name }) => find(name)?.name ?? name);
  return { messages, tools, instructions: context && instructionsOf(context, run) };
}

async function nextReply(script: TestOptions["script"], requests: TestRequest[]): Promise<ScriptedReply> {
  const reply =
    typeof script === "function" ? await script(requests.at(-1) as TestRequest) : script[requests.length - 1];
  if (reply === undefined) throw new Error(`The script has no reply for model call ${requests.length}`);
  return typeof reply === "string" ? reply : { calls: [reply].flat() };
}

/** A task that has ended or paused. Its fields follow it as it is resumed. */
class TestTask {
  readonly requests: readonly TestRequest[];
  readonly #host: MemoryHost<AgentState>;

  /** @internal */
  constructor(host: MemoryHost<AgentState>, requests: readonly TestRequest[]) {
    this.#host = host;
    this.requests = requests;
  }

  get status(): TaskStatus {
    return (this.#host.journal.at(-1) as Entry).type.replace("task.", "") as TaskStatus;
  }

  get result(): string | null {
    return this.#last.result ?? null;
  }

  get output(): Json {
    return this.#last.output ?? null;
  }

  get error(): TaskError | null {
    return this.#last.error ?? null;
  }

  get pending(): Pending | null {
    return this.#last.pending ?? null;
  }

  get memory(): JsonObject {
    return this.#host.context.memory;
  }

  /** What each call gave the model, in the order that they ended. */
  get results(): TestResult[] {
    return this.#host.journal
      .filter((entry) => entry.type === "tool.finished")
      .map(({ data: { name, text, details, is_error } }) => ({ name, text, details, isError: is_error === true }));
  }

  /** What actions passed to `ctx.progress`. */
  get progress(): readonly Json[] {
    return this.#host.progress;
  }

  get events(): readonly Pick<TaskEvent, "type" | "data">[] {
    return this.#host.journal as readonly Pick<TaskEvent, "type" | "data">[];
  }

  /** Answers the question or approval, as `POST /v1/tasks/:id/resume` does, and runs on. */
  async resume(answer: Pick<ResumeInput, "message" | "approve" | "arguments" | "actor">): Promise<this> {
    await this.#host.answer(answer);
    return this;
  }

  get #last(): { result?: string; output?: Json; error?: TaskError; pending?: Pending } {
    return (this.#host.journal.at(-1) as Entry).data as JsonObject;
  }
}

export type { TestTask };
