import { isJsonObject, type Json } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isNode,
  isScalar,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
} from "yaml";
import type { Problem } from "./problem.ts";
import type { Path } from "./template.ts";
import { sealed, WorkflowError } from "./values.ts";

const MAX_EXPANDED_BYTES = 2 * LIMITS.promptBytes;
/** The parser spends about a kilobyte on each. */
const MAX_TOKENS = 200_000;
const MAX_MERGED_KEYS = 100_000;

/** What pasting brings along, which the parser's errors would not name. */
const PASTED: [RegExp, string][] = [
  [/(?<=^|[:-])[^\S \t\n]/m, "this looks like a space but is another character; type a plain space"],
  [/^```/m, "remove the Markdown fence around the workflow"],
];

/** Where a value stands, where its key does, and the same for its members. */
interface Spot {
  offset: number;
  keyOffset?: number;
  members?: Map<PropertyKey, Spot>;
}

/** A YAML text as JSON, which knows where each value came from and collects the problems found in it. */
export class SourceDocument {
  /** Undefined if the text could not be read. */
  readonly value: Json | undefined;
  readonly problems: Problem[] = [];
  readonly #lines = new LineCounter();
  readonly #root: Spot = { offset: 0 };
  readonly #anchors = new Map<string, Json>();
  #offset = 0;
  #mergedKeys = 0;

  constructor(text: string) {
    this.#lines.addNewLine(0);
    try {
      if (Buffer.byteLength(text) > LIMITS.promptBytes) throw new WorkflowError("a workflow can be 1 MiB at most");
      this.value = this.#read(
        text
          .replace(/^\uFEFF/, "")
          .replace(/\r\n?/g, "\n")
          .normalize(),
      );
    } catch (error) {
      if (!(error instanceof WorkflowError)) throw error;
      this.#note(this.#offset, error.message);
    }
  }

  report(path: Path, message: string, at?: "key"): void {
    this.problems.push(this.problemAt(path, message, at));
  }

  /** A problem at the value that `path` leads to, or at the nearest one that exists. */
  problemAt(path: Path, message: string, at?: "key"): Problem {
    let spot = this.#root;
    for (const key of path) {
      const member = spot.members?.get(key);
      if (!member) break;
      spot = member;
    }
    return this.#problem((at && spot.keyOffset) ?? spot.offset, message, path);
  }

  #note(offset: number, message: string): void {
    this.problems.push(this.#problem(offset, message, []));
  }

  #problem(offset: number, message: string, path: Path): Problem {
    const { line, col } = this.#lines.linePos(offset);
    const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`));
    return { line, column: col, path: steps.join("").slice(1), message };
  }

  #read(text: string): Json | undefined {
    // The library's own check for repeated keys takes quadratic time.
    const [document, second] = new Composer({ uniqueKeys: false }).compose(this.#tokens(text), true, text.length);
    if (!document) return null;
    if (second?.contents && !(isScalar(second.contents) && second.contents.value === null)) {
      this.#note(second.range[0], "a file holds one workflow, but a second document starts here");
    }
    for (const { pos, message } of document.errors) this.#note(pos[0], message);
    for (const [mark, message] of document.errors.length > 0 ? PASTED : []) {
      const offset = text.search(mark);
      if (offset >= 0) this.#note(offset, message);
    }
    return document.errors.length > 0 ? undefined : this.#convert(document.contents, this.#root);
  }

  /** Gives up at the first token that is too deep, before anything recurses over it. */
  *#tokens(text: string): Generator<CST.Token> {
    const parser = new Parser(this.#lines.addNewLine);
    let count = 0;
    for (const lexeme of new Lexer().lex(text)) {
      this.#offset = parser.offset;
      if (++count > MAX_TOKENS)
        throw new WorkflowError(`the file has over ${MAX_TOKENS} tokens; pass bulk data as input`);
      yield* parser.next(lexeme);
      if (parser.stack.length > LIMITS.jsonDepth) {
        throw new WorkflowError(`the file nests deeper than ${LIMITS.jsonDepth} levels`);
      }
    }
    yield* parser.end();
  }

  #convert(node: ParsedNode | null, spot: Spot): Json {
    if (!isNode(node)) return null;
    spot.offset = node.range[0];
    const value = this.#valueOf(node, spot);
    this.#offset = spot.offset;
    if (node.anchor) this.#anchors.set(node.anchor, value);
    return sealed(value, MAX_EXPANDED_BYTES, "with its aliases expanded, the workflow");
  }

  #valueOf(node: ParsedNode, spot: Spot): Json {
    if (isAlias(node)) {
      if (!this.#anchors.has(node.source)) this.#note(spot.offset, `no anchor &${node.source} ends before this alias`);
      return this.#anchors.get(node.source) ?? null;
    }
    if (isScalar(node)) {
      const { value } = node;
      // Digits that a number would lose, as in a long id, stay text. So does whatever else JSON lacks.
      const exact = typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
      return exact || value === null || typeof value === "boolean" ? value : node.source;
    }
    const members = new Map<PropertyKey, Spot>();
    spot.members = members;
    const convert = (key: PropertyKey, member: ParsedNode | null, keyOffset?: number): Json => {
      const inner = { offset: keyOffset ?? spot.offset, keyOffset };
      members.set(key, inner);
      return this.#convert(member, inner);
    };
    if (!isMap(node)) return node.items.map((item, index) => convert(index, item));
    const own: [string, Json][] = [];
    let merged: [string, Json][] = [];
    for (const { key, value } of node.items) {
      const offset = key?.range[0] ?? spot.offset;
      if (!isScalar(key)) {
        this.#note(spot.offset, 'a key must be text. If this is a template, put it in quotes: "{{ … }}"');
        continue;
      }
      if (members.has(key.source)) this.#note(offset, `the key "${key.source}" appears twice`);
      const member = convert(key.source, value, offset);
      if (key.source === "<<" && key.type === "PLAIN") merged = this.#merge(member, offset);
      else own.push([key.source, member]);
    }
    return Object.fromEntries([...merged, ...own]);
  }

  #merge(sources: Json, offset: number): [string, Json][] {
    return [sources]
      .flat()
      .reverse()
      .flatMap((source) => {
        this.#offset = offset;
        if (!isJsonObject(source)) throw new WorkflowError("<< merges only mappings");
        const entries = Object.entries(source);
        this.#mergedKeys += entries.length;
        if (this.#mergedKeys > MAX_MERGED_KEYS) throw new WorkflowError(`aliases merge over ${MAX_MERGED_KEYS} keys`);
        return entries;
      });
  }
}
