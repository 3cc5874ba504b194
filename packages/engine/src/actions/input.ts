import type { TaskInput } from "@taskherd/contract/tasks";
import type { z } from "zod";
import { checkDefinition } from "./definition.ts";

type Fields = TaskInput | null | undefined;

export interface InputDefinition<Schema extends z.ZodType> {
  name: string;
  /** For those who read the code. */
  description?: string;
  schema: Schema;
  /** Gives the fields of the task to create, or nothing to ignore the event. */
  handler(data: z.output<Schema>): Fields | Promise<Fields>;
}

export type Input<Schema extends z.ZodType = z.ZodType> = InputDefinition<Schema> & { readonly kind: "taskherd.input" };

/** An outside event that starts a task, received at `POST /v1/inputs/<name>`. */
export function input<Schema extends z.ZodType>(definition: InputDefinition<Schema>): Input<Schema> {
  checkDefinition("input", definition.name, definition);
  return { ...definition, kind: "taskherd.input" };
}

export const isInput = (value: unknown): value is Input => (value as Input | null)?.kind === "taskherd.input";
