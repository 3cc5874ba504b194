import type { Json, JsonObject } from "@taskherd/contract/json";
import type { TaskError } from "@taskherd/contract/tasks";
import {
  END,
  type Exits,
  type FanOut,
  PARALLEL_RESULTS,
  type Route,
  START,
  type Workflow,
  type WorkflowNode,
} from "./definition.ts";
import { firstState } from "./input.ts";
import type { Branch, Line } from "./threads.ts";
import { type Shared, Track, type Visit } from "./track.ts";
import { isTrue, kindOf, WorkflowError } from "./values.ts";

/** Where a branch ends: at its join, or where the list of nodes would run on into another branch. */
interface Bounds {
  join: string;
  heads: ReadonlySet<string>;
  /** Starts its keys, so that they do not depend on which branch reaches a node first. */
  prefix: string;
}

const branchResult = (branch: Json, state: JsonObject, error?: TaskError): JsonObject => ({
  branch,
  success: !error,
  state,
  error: error?.message ?? null,
});

/** One run's way through the nodes. */
export class Walk implements Shared {
  readonly variables: JsonObject;
  readonly main: Track = new Track(this);
  readonly #workflow: Workflow;
  readonly #uses = new Map<string, number>();

  constructor(workflow: Workflow) {
    this.#workflow = workflow;
    this.variables = workflow.variables;
  }

  keyFor(base: string, mark: "@" | "#"): string {
    const count = (this.#uses.get(base) ?? 0) + 1;
    this.#uses.set(base, count);
    return count > 1 ? `${base}${mark}${count}` : base;
  }

  *run(input: JsonObject | undefined): Line {
    const at = { node: START, key: START, label: "the start" };
    const state = yield* this.main.attempt(at, () => {
      const { state, problems } = firstState(this.#workflow.input, input);
      if (problems.length > 0) throw new WorkflowError(problems.join("; "));
      return state;
    });
    yield* this.main.merge(at, state);
    yield* this.#follow(this.main, yield* this.#leave(this.main, at, this.#workflow.start));
  }

  *#follow(track: Track, first: string, bounds?: Bounds): Line {
    for (let name = first; name !== bounds?.join; ) {
      const node = this.#workflow.nodes.get(name);
      if (!node) return;
      const at = {
        node: name,
        key: this.keyFor((bounds?.prefix ?? "") + encodeURIComponent(name), "@"),
        label: `node "${name}"`,
      };
      yield* this.#execute(track, at, node);
      if (track.finished) return;
      name = yield* this.#leave(track, at, node.exits, bounds);
    }
  }

  *#execute(track: Track, at: Visit, node: WorkflowNode): Line {
    track.steps++;
    if (node.pauseBefore) yield* track.pause(at, "before", `Paused before ${at.label}.`);
    if (node.each) yield* this.#forEachItem(track, at, node, node.each);
    else if (node.steps.length > 0) yield* track.perform(at, node.steps, node.output);
    else {
      yield* this.#pass(track, at);
      yield* track.store(at, null, node.output);
    }
    if (node.pauseAfter) yield* track.pause(at, "after", `Paused after ${at.label}.`);
  }

  /** Every node leaves an entry, so that no cycle can spin without the task's limits being checked. */
  #pass(track: Track, { key, node }: Visit): Line {
    return track.record({ type: "node.passed", data: { key, node } });
  }

  /** The name of the node that comes next. */
  *#leave(track: Track, at: Visit, { goto, edges, join, following }: Exits, bounds?: Bounds): Line<string> {
    const holds = ({ when }: Route): boolean => !when || isTrue(when.render(track.scope()));
    const next = yield* track.attempt(at, (): string | string[] => {
      const jump = goto.find(holds);
      if (jump) return jump.to;
      if (edges.length === 0) return bounds?.heads.has(following) ? END : following;
      if (join) return edges.filter(holds).map(({ to }) => to);
      const edge = edges.find(holds);
      if (!edge) throw new WorkflowError('no edge from it matches. Add a last edge without "when" as the default');
      return edge.to;
    });
    if (typeof next === "string") return next;
    const inner = { join: join ?? END, heads: new Set(edges.map(({ to }) => to)) };
    yield* this.#inParallel(track, at, next, inner);
    return inner.join;
  }

  *#inParallel(track: Track, at: Visit, heads: string[], bounds: Omit<Bounds, "prefix">): Line {
    const results: Json[] = heads.map(() => null);
    const open = (index: number): Branch => {
      const [head = END, branch] = [heads[index], track.branch()];
      return {
        line: this.#follow(branch, head, { ...bounds, prefix: `${at.key}(${index})/` }),
        close: (error) => {
          // Carrying an earlier join's results along would multiply the state at each join.
          const { [PARALLEL_RESULTS]: earlier, ...rest } = branch.state;
          results[index] = branchResult(head, earlier === track.state[PARALLEL_RESULTS] ? rest : branch.state, error);
        },
      };
    };
    yield { branches: { count: heads.length, width: heads.length, failFast: false, open } };
    track.steps++;
    yield* track.merge(at, { [PARALLEL_RESULTS]: results });
  }

  *#forEachItem(track: Track, at: Visit, { steps, output }: WorkflowNode, each: FanOut): Line {
    const items = yield* track.attempt(at, () => {
      const value = each.items.render(track.scope());
      if (!Array.isArray(value)) throw new WorkflowError(`items must give a list, not ${kindOf(value)}`);
      return value;
    });
    const results: Json[] = items.map(() => null);
    const open = (index: number): Branch => {
      const branch = track.branch({ [each.itemVar]: items[index] ?? null, [each.indexVar]: index });
      return {
        line: branch.perform({ ...at, key: `${at.key}[${index}]`, label: `${at.label}, item ${index}` }, steps),
        // Only what the item set: the whole state for each item would be quadratic.
        close: (error) => {
          results[index] = branchResult(index, branch.changes ?? {}, error);
        },
      };
    };
    if (items.length === 0) yield* this.#pass(track, at);
    yield { branches: { count: items.length, width: each.width, failFast: each.failFast, open } };
    yield* track.store(at, results, output ?? PARALLEL_RESULTS);
  }
}
