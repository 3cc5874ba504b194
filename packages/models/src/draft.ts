import { isJsonObject, type Json, nestsDeeperThan } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import type { ModelFailure, ModelReply, ToolCall } from "@taskherd/engine/model";
import type { Tokens } from "./prices.ts";

export type DeltaListener = (kind: "text" | "reasoning", text: string) => void;

export interface DraftCall {
  id: string;
  name: string;
  /** The JSON text of the arguments so far. */
  json: string;
  carry: Json | undefined;
}

/** What a call or block weighs before it has content, so that an endless run of empty ones meets the size limit. */
export const PART_SIZE = 256;

/** A reply while it arrives, whatever the protocol. */
export class Draft {
  text = "";
  reasoning = "";
  readonly calls: DraftCall[] = [];
  carry: Json | undefined;
  cut: ModelReply["cut"];
  tokens: Tokens | undefined;
  failure: ModelFailure | undefined;
  /** Characters received. Its growth is what counts as progress. */
  size = 0;
  /** The provider has said that the reply is whole, though usage may follow. */
  whole = false;
  /** The provider has said that nothing follows. */
  closed = false;
  private readonly onDelta: DeltaListener | undefined;

  constructor(onDelta: DeltaListener | undefined) {
    this.onDelta = onDelta;
  }

  add(kind: "text" | "reasoning", piece: unknown): void {
    if (typeof piece !== "string" || piece === "") return;
    if (kind === "text") this.text += piece;
    else this.reasoning += piece;
    this.size += piece.length;
    this.onDelta?.(kind, piece);
  }

  startCall(id: unknown, name: unknown): DraftCall {
    const call = { id: String(id ?? ""), name: String(name ?? ""), json: "", carry: undefined };
    this.calls.push(call);
    this.size += PART_SIZE + call.id.length + call.name.length;
    return call;
  }

  /** Takes a piece of JSON text, or the arguments as a value. */
  addArguments(call: DraftCall, piece: unknown): void {
    if (piece === undefined || piece === null) return;
    const json = typeof piece === "string" ? piece : JSON.stringify(piece);
    call.json += json;
    this.size += json.length;
  }

  close(): void {
    this.whole = true;
    this.closed = true;
  }
}

/** `mayBeCut` is for the last call of a reply that was cut: no arguments then means that they had not begun. */
export function completeCall({ id, name, json }: DraftCall, mayBeCut: boolean): ToolCall {
  const call: ToolCall = { id, name, arguments: {} };
  try {
    let value: unknown = json.trim() === "" && !mayBeCut ? null : JSON.parse(json);
    // Some models encode their arguments twice.
    if (typeof value === "string") value = JSON.parse(value || "null");
    if (value === null) return call;
    if (!isJsonObject(value)) call.invalid = "The arguments must be a JSON object.";
    else if (!nestsDeeperThan(value, LIMITS.jsonDepth)) call.arguments = value;
    else call.invalid = `The arguments nest more than ${LIMITS.jsonDepth} deep.`;
  } catch {
    call.invalid = mayBeCut
      ? "The arguments were incomplete, because the reply was cut off. Send less in one call."
      : "The arguments were incomplete or not valid JSON.";
  }
  return call;
}
