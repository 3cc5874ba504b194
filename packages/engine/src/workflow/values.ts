import { isJsonObject, type Json } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";

/** A fault of the workflow or of its data. Its message names types and paths but no values, which may be secret. */
export class WorkflowError extends Error {}

/** Room for the deepest input inside the wrappers that outputs and joins put around it. */
const MAX_DEPTH = 2 * LIMITS.jsonDepth;
const SCALAR_SIZE = 8;

interface Extent {
  size: number;
  depth: number;
}
const extents = new WeakMap<object, Extent>();

function extentOf(value: Json, room: number): Extent {
  if (typeof value === "string") return { size: value.length + 2, depth: 0 };
  if (typeof value !== "object" || value === null) return { size: SCALAR_SIZE, depth: 0 };
  let extent = extents.get(value);
  if (room < (extent?.depth ?? 1)) throw new WorkflowError(`a value nests deeper than ${MAX_DEPTH} levels`);
  if (extent) return extent;
  extent = { size: 2, depth: 1 };
  if (!Array.isArray(value)) for (const key of Object.keys(value)) extent.size += key.length + 3;
  for (const member of Object.values(value)) {
    const { size, depth } = extentOf(member, room - 1);
    extent.size += size + 1;
    extent.depth = Math.max(extent.depth, depth + 1);
  }
  extents.set(Object.freeze(value), extent);
  return extent;
}

/**
 * Roughly the length of a value's JSON. Values are shared, never copied, so this freezes them and remembers each
 * part: it costs only what is new, even for a value that would take gigabytes to write out.
 */
const sizeOf = (value: Json): number => extentOf(value, MAX_DEPTH).size;

export function sealed<T extends Json>(value: T, maxBytes: number, what: string): T {
  if (sizeOf(value) > maxBytes) throw new WorkflowError(`${what} is larger than ${maxBytes / 2 ** 20} MiB`);
  return value;
}

export function kindOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "a list";
  return isJsonObject(value) ? "a dict" : `a ${typeof value}`;
}

/** As in Jinja, empty lists and dicts are false. */
export const isTrue = (value: Json): boolean =>
  typeof value === "object" && value !== null ? sizeOf(value) > 2 : Boolean(value);

/** The work left to one rendering, counted in characters handled. */
export class Budget {
  static readonly STEP = 64;
  #left = 1_000_000 * Budget.STEP;

  spend(amount: number): void {
    this.#left -= amount;
    if (this.#left < 0) throw new WorkflowError("the template does too much work; move it into an action");
  }

  /** Pays for one pass over a value, which takes far longer for members than for characters. */
  read<T extends Json>(value: T): T {
    this.spend(sizeOf(value) * (typeof value === "string" ? 1 : 4));
    return value;
  }

  /** A value as it appears inside text. */
  text(value: Json): string {
    if (value === null) return "";
    this.read(value);
    return typeof value === "string" ? value : JSON.stringify(value);
  }
}
