import { type JsonObject, jsonObject } from "@taskherd/contract/json";
import { type Action, action } from "@taskherd/engine/actions/action";

export interface Log {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

/** What `registerActions` assigns to. */
export type ActionTable = Record<string, PlainAction | Action>;

export interface Engine {
  actions: ActionTable;
  log: Log;
}

export interface PlainExtras {
  secrets: Readonly<Record<string, string>>;
  engine: Engine;
  signal: AbortSignal;
  idempotencyKey: string;
}

/** An action with no schema, which only a workflow can call. It returns updates to the state. */
export interface PlainAction {
  (state: JsonObject, args: JsonObject, extras: PlainExtras): unknown;
  idempotent?: boolean;
}

export function adaptPlain(name: string, plain: PlainAction, engine: Engine): Action {
  return action({
    name,
    description: "A workflow action.",
    schema: jsonObject,
    offeredIn: "workflows",
    writesMemory: false,
    idempotent: plain.idempotent,
    handler: (args, { state = {}, secrets, abortSignal, idempotencyKey }) =>
      plain(copiedOnRead(state), structuredClone(args), { secrets, engine, signal: abortSignal, idempotencyKey }),
  });
}

/** A change to the real state would be in no journal, and copying all of it would make a fan-out quadratic. */
function copiedOnRead(state: JsonObject): JsonObject {
  const copy = { ...state };
  for (const [key, value] of Object.entries(state)) {
    if (typeof value !== "object") continue;
    const set = (own: unknown): void => void Object.defineProperty(copy, key, { value: own, writable: true });
    const get = (): unknown => {
      set(structuredClone(value));
      return copy[key];
    };
    Object.defineProperty(copy, key, { get, set });
  }
  return copy;
}
