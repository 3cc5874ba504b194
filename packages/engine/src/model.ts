import type { Json, JsonObject } from "@taskherd/contract/json";
import type { ModelOptions, Usage } from "@taskherd/contract/tasks";

export interface ToolCall {
  /** The provider's id, which may be empty or repeated until the agent program replaces it. */
  id: string;
  name: string;
  arguments: JsonObject;
  /** Why the arguments could not be read. They are then `{}` and the call must not run. */
  invalid?: string;
  /** What the protocol needs back with this call, such as a thought signature. */
  carry?: Json;
}

export interface ModelReply {
  text: string;
  calls: ToolCall[];
  /** Readable reasoning, for display. Never part of a result. */
  reasoning?: string;
  /** What the protocol needs back with this turn, such as signed thinking blocks. */
  carry?: Json;
  /** Set when the reply did not end by itself. */
  cut?: "length" | "refusal";
  usage: Usage;
}

/** Messages never change once made, so that a protocol can cache each one's wire form by identity. */
export type Message =
  | { readonly role: "user"; readonly text: string }
  | ({ readonly role: "assistant"; readonly model?: string } & Readonly<Omit<ModelReply, "usage" | "cut">>)
  | {
      readonly role: "tool";
      readonly callId: string;
      readonly name: string;
      readonly text: string;
      readonly isError: boolean;
    };

export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly parameters: JsonObject;
}

export interface ModelRequest {
  messages: readonly Message[];
  /** Absent for a step of the agent loop, which gets the task's prompt, tools, model and options from the host. */
  aside?: { system?: string; model?: string; options?: ModelOptions /** Fails at once, with no retry. */; once?: true };
}

export interface ModelFailure {
  /** `transient` and `rate_limit` are worth another try; the others are not. */
  kind: "transient" | "rate_limit" | "overflow" | "fatal";
  message: string;
  retry_after_ms?: number;
  /** What an overflow error said of the request's size and of the window. */
  prompt_tokens?: number;
  context_window?: number;
}

/** Providers accept no dots in a tool's name. */
export const wireName = (name: string): string => name.replaceAll(".", "__");
