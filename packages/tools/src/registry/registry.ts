import type { TaskInput, TaskKind } from "@taskherd/contract/tasks";
import type { ActionModule, Published, Tool } from "@taskherd/contract/tools";
import { type Action, isAction, type RunContext } from "@taskherd/engine/actions/action";
import { actionsOf, type Context, isContext } from "@taskherd/engine/actions/context";
import type { Input } from "@taskherd/engine/actions/input";
import { wireName } from "@taskherd/engine/model";
import { parametersOf } from "./parameters.ts";
import type { Log } from "./plain.ts";
import { remember, Selection, type Toolset } from "./toolset.ts";

/** Whatever a builder made, whichever its schema and memory. */
export type Registrable = { readonly kind: Action["kind"] | Context["kind"] | Input["kind"] };

type Table<Item> = Map<string, { item: Item; source: string }>;

export const WIRE_NAME_LENGTH = 64;

/** The actions, contexts and inputs of a process, and which of them each task is offered. */
export class Registry {
  readonly modules: ActionModule[] = [];
  readonly #log: Pick<Log, "warn">;
  readonly #parent: Registry | undefined;
  readonly #actions: Table<Action> = new Map();
  readonly #contexts: Table<Context> = new Map();
  readonly #inputs: Table<Input> = new Map();
  readonly #selections = new Map<string, Selection>();
  /** A task asks for its toolset several times in every step. */
  readonly #lastKeys = new WeakMap<TaskInput, { named: unknown; key: string }>();
  #changes = 0;
  #selectedAt = 0;

  constructor(log: Pick<Log, "warn">, parent?: Registry) {
    this.#log = log;
    this.#parent = parent;
  }

  /** For a workflow's imports: it has all that this one has, and what is added to it stays there. */
  child(): Registry {
    return new Registry(this.#log, this);
  }

  /** Rises with every change, so that a worker knows when to publish again. */
  get version(): number {
    return this.#changes + (this.#parent?.version ?? 0);
  }

  /** A later item overrides an earlier one of its name. Throws for one that no model could be offered. */
  add(items: readonly Registrable[], source: string): void {
    for (const item of items) {
      if (isAction(item)) this.#addAction(item, source);
      else if (isContext(item)) this.#addContext(item, source);
      else this.#put(this.#inputs, (item as Input).name, item as Input, source, this.#inputs.get((item as Input).name));
    }
  }

  /** Drops the actions that came from `source`. */
  remove(source: string): void {
    for (const [name, held] of this.#actions) if (held.source === source) this.#actions.delete(name);
    this.#changes++;
  }

  /** By name or wire name, whoever is offered it. A context's own actions are found through its toolset. */
  action(name: string): Action | undefined {
    return this.#held(wireName(name))?.item;
  }

  context(type: string): Context | undefined {
    return this.#contexts.get(type)?.item ?? this.#parent?.context(type);
  }

  input(name: string): Input | undefined {
    return this.#inputs.get(name)?.item;
  }

  toolset(run: RunContext, chatTools: readonly string[] = []): Toolset {
    const { kind, spec } = run.task;
    const named = spec.tools ?? (kind === "chat" && chatTools.length > 0 ? chatTools : undefined);
    if (this.#selectedAt !== this.version) this.#selections.clear();
    this.#selectedAt = this.version;
    const last = this.#lastKeys.get(spec);
    const key =
      last && last.named === named ? last.key : `${kind} ${spec.context?.type ?? ""} ${JSON.stringify(named)}`;
    if (key !== last?.key) this.#lastKeys.set(spec, { named, key });
    const selection = this.#selections.get(key) ?? remember(this.#selections, key, this.#select(kind, named, spec));
    return selection.toolset(run);
  }

  /** What a task names that this process lacks, such as `tool "refund"`. */
  missing(spec: TaskInput): string[] {
    const context = spec.context && this.context(spec.context.type);
    if (spec.context && !context) return [`context "${spec.context.type}"`];
    const own = context ? actionsOf(context).map(({ name }) => wireName(name)) : [];
    const lacking = (spec.tools ?? []).filter((name) => !this.action(name) && !own.includes(wireName(name)));
    return lacking.map((name) => `tool "${name}"`);
  }

  published(): Published {
    const contexts = [...this.#contexts.values()];
    return {
      tools: [
        ...[...this.#actions.values()].map(({ item, source }) => describe(item, source)),
        ...contexts.flatMap(({ item, source }) =>
          actionsOf(item).map((action) => ({ ...describe(action, source), context: item.type })),
        ),
      ],
      contexts: contexts.map(({ item: { type, schema, model, maxSteps }, source }) => {
        return { type, parameters: parametersOf(schema), model, max_steps: maxSteps, source };
      }),
      inputs: [...this.#inputs].map(([name, { item, source }]) => ({
        name,
        parameters: parametersOf(item.schema),
        source,
      })),
      modules: this.modules,
    };
  }

  #select(kind: TaskKind, named: readonly string[] | undefined, spec: TaskInput): Selection {
    if (kind === "extraction") return new Selection([]);
    const actions = this.#all();
    // An exported action that a context lists expects that context's memory, so other tasks get it only by name.
    const scoped = new Set([...this.#allContexts()].flatMap(actionsOf));
    const context = spec.context && this.context(spec.context.type);
    for (const action of context ? actionsOf(context) : []) {
      actions.set(wireName(action.name), action);
      scoped.delete(action);
    }
    const wanted = named && new Set(named.map(wireName));
    const isOffered = (action: Action): boolean => {
      if (action.offeredIn === "workflows") return kind === "workflow";
      if (action.offeredIn === "tasks" && kind === "chat") return false;
      if (wanted) return wanted.has(wireName(action.name));
      return !scoped.has(action) && (action.offeredIn !== "chat" || kind === "chat");
    };
    return new Selection([...actions.values()].filter(isOffered));
  }

  #all(): Map<string, Action> {
    const all = this.#parent ? this.#parent.#all() : new Map<string, Action>();
    for (const [name, { item }] of this.#actions) all.set(name, item);
    return all;
  }

  #allContexts(): Context[] {
    const own = [...this.#contexts.values()].map(({ item }) => item);
    return this.#parent ? [...this.#parent.#allContexts(), ...own] : own;
  }

  #held(wire: string): { item: Action; source: string } | undefined {
    return this.#actions.get(wire) ?? (this.#parent ? this.#parent.#held(wire) : undefined);
  }

  #addAction(action: Action, source: string): void {
    const wire = wireName(action.name);
    const earlier = this.#held(wire);
    checkOffer(action, earlier?.item);
    this.#put(this.#actions, wire, action, source, earlier);
  }

  #addContext(context: Context, source: string): void {
    const own = new Map<string, Action>();
    for (const action of actionsOf(context)) {
      const wire = wireName(action.name);
      if (own.get(wire)?.name === action.name) throw new Error(`context "${context.type}" has "${action.name}" twice`);
      checkOffer(action, own.get(wire) ?? this.action(wire));
      own.set(wire, action);
    }
    this.#put(this.#contexts, context.type, context, source, this.#contexts.get(context.type));
  }

  #put<Item extends Action | Context | Input>(
    table: Table<Item>,
    key: string,
    item: Item,
    source: string,
    earlier: { item: Item; source: string } | undefined,
  ): void {
    if (earlier && earlier.item !== item) {
      const what = `${item.kind.replace("taskherd.", "")} "${"name" in item ? item.name : item.type}"`;
      this.#log.warn(`The ${what} from ${source} overrides the one from ${earlier.source}`);
    }
    table.set(key, { item, source });
    this.#changes++;
  }
}

function checkOffer({ name, schema, parameters, offeredIn }: Action, namesake: Action | undefined): void {
  if (namesake && namesake.name !== name) {
    throw new Error(
      `actions "${name}" and "${namesake.name}" would both reach a model as "${wireName(name)}": rename one`,
    );
  }
  if (offeredIn === "workflows") return;
  if (wireName(name).length > WIRE_NAME_LENGTH) {
    throw new Error(
      `action "${name}": models take names of ${WIRE_NAME_LENGTH} characters at most, a dot counting as two`,
    );
  }
  if (!parameters && parametersOf(schema).type !== "object") {
    throw new Error(`action "${name}": its schema must be a z.object(), since models send named arguments`);
  }
}

function describe(action: Action, source: string): Tool {
  const { name, description, parameters, approval = false } = action;
  return {
    name,
    description,
    parameters: typeof parameters === "object" ? parameters : parametersOf(action.schema),
    idempotent: action.idempotent === true,
    approval: typeof approval === "function" ? "conditional" : approval,
    source,
    offered_in: action.offeredIn,
  };
}
