import { didYouMean } from "@taskherd/contract/problems";
import { END, type Exits, type Route, START } from "./definition.ts";
import { NAMES } from "./nodes.ts";
import type { EdgeSource, NodeSource } from "./schema.ts";
import { compileExpression, type Path, type Report } from "./template.ts";

/** The ways between a workflow's nodes, checked as they are added. */
export class Graph {
  readonly start: Exits;
  /** In the order of the nodes. */
  readonly exits: Exits[];
  readonly #byName = new Map<string, Exits>();
  readonly #joins = new Set<string>();
  readonly #fanOuts = new Map<string, Path>();
  readonly #report: Report;
  /** Each hint is a search through all names. */
  #hintsLeft = 20;

  constructor(nodes: NodeSource[], edges: EdgeSource[], report: Report) {
    this.#report = report;
    const exitsBefore = (index: number): Exits => ({ goto: [], edges: [], following: nodes[index]?.name ?? END });
    this.start = exitsBefore(0);
    this.exits = nodes.map((node, index) => this.#addNode(node, exitsBefore(index + 1), ["nodes", index, "name"]));
    for (const [index, { goto }] of nodes.entries()) {
      const at = ["nodes", index, "goto"];
      const routes =
        typeof goto === "string"
          ? [this.#route(goto, at)]
          : goto?.map((rule, n) => this.#route(rule.to, [...at, n, "to"], rule.if, [...at, n, "if"]));
      this.exits[index]?.goto.push(...(routes ?? []));
    }
    for (const [index, edge] of edges.entries()) this.#addEdge(edge, ["edges", index]);
    for (const [name, at] of this.#fanOuts) {
      if (this.#returnsBeforeJoin(name)) report(at, `a branch can lead back to "${name}" without passing its join`);
    }
  }

  checkName(name: string, at: Path): boolean {
    if (this.#byName.has(name)) return true;
    const hint = this.#hintsLeft-- > 0 ? didYouMean(name, [...this.#byName.keys()]) : "";
    this.#report(at, `there is no node named "${name}".${hint}`);
    return false;
  }

  #addNode({ name, fan_in }: NodeSource, exits: Exits, at: Path): Exits {
    if (name === START || name === END) this.#report(at, `the name "${name}" is reserved`);
    else if (name && this.#byName.has(name)) this.#report(at, `duplicate node name "${name}"`);
    else if (name) this.#byName.set(name, exits);
    if (name && fan_in) this.#joins.add(name);
    return exits;
  }

  #route(to: string, toPath: Path, when?: string | boolean, whenPath: Path = []): Route {
    if (to !== END) this.checkName(to, toPath);
    return { to, when: when === undefined ? undefined : compileExpression(when, NAMES, whenPath, this.#report) };
  }

  #addEdge(edge: EdgeSource, at: Path): void {
    const route = this.#route(edge.to ?? END, [...at, "to"], edge.when, [...at, "when"]);
    const { from, type, fan_in: join } = edge;
    if (type && !("fan_in" in edge)) this.#report(at, 'a parallel edge needs "fan_in": the node where branches join');
    if (join && !("type" in edge)) this.#report([...at, "fan_in"], '"fan_in" on an edge needs type: parallel');
    if (join && this.checkName(join, [...at, "fan_in"]) && !this.#joins.has(join)) {
      this.#report([...at, "fan_in"], `the node "${join}" needs fan_in: true to be a join`);
    }
    if (!from || (from !== START && !this.checkName(from, [...at, "from"]))) return;
    if (Object.values(edge).some((field) => field === undefined) || Boolean(type) !== Boolean(join)) return;
    const exits = this.#byName.get(from) ?? this.start;
    const last = exits.edges.at(-1);
    if (last && exits.join !== join) {
      this.#report(at, `the edges from "${from}" must all be parallel with the same fan_in, or none of them`);
    } else if (last && !last.when && !join) {
      this.#report(at, `never taken: an earlier edge from "${from}" has no "when". To take both, use type: parallel`);
    } else {
      exits.edges.push(route);
      exits.join = join;
      if (join) this.#fanOuts.set(from, at);
    }
  }

  /** Such a branch would fan out inside itself without end. */
  #returnsBeforeJoin(source: string): boolean {
    const { edges = [], join } = this.#byName.get(source) ?? {};
    const reached = new Set(edges.map(({ to }) => to));
    for (const name of reached) {
      const exits = this.#byName.get(name);
      if (!exits || name === join) continue;
      if (name === source) return true;
      for (const { to } of exits.goto) reached.add(to);
      if (exits.goto.some(({ when }) => !when)) continue;
      for (const { to } of exits.edges) reached.add(to);
      if (exits.edges.length === 0) reached.add(exits.following);
      if (exits.join) reached.add(exits.join);
    }
    return false;
  }
}
