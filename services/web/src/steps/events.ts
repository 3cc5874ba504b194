// What the dashboard reads of a task's events, and its words for them.
import type { JsonObject } from "@taskherd/contract/json";
import type { Usage } from "@taskherd/contract/tasks";

export interface Call {
  name: string;
  arguments: JsonObject;
}

interface Wait {
  kind: string;
  detail?: string;
  ask?: { kind: string; question?: string; arguments?: JsonObject };
}

/** The members of any event's data that the dashboard reads. */
export interface Data {
  text?: string;
  reasoning?: string;
  details?: unknown;
  calls?: Call[];
  usage?: Usage;
  key: string;
  ms: number;
  name: string;
  model: string;
  kind: "text" | "reasoning";
  on: Wait;
  waiting_on: Wait;
  error?: string | { message: string };
  is_error?: boolean;
  aside?: boolean;
  arguments?: JsonObject;
  data?: unknown;
  worker_id?: string;
  reason?: string;
  message?: string;
  approve?: boolean;
  timed_out?: boolean;
  actor?: string;
}

export const NOTES: Record<string, string> = {
  "task.recovered": "Recovered from a lost worker",
  "task.released": "Handed back",
  "task.steered": "Message from a person",
  "task.forked": "Goes on from an earlier task",
  "loop.warned": "Loop warning",
  "output.rejected": "Output sent back",
  "context.compacted": "Earlier steps summed up",
  "node.failed": "Node failed",
};
export const TOLD_TO_MODEL = new Set(["task.steered", "task.forked", "loop.warned", "output.rejected"]);
export const UNSHOWN = /^(task\.|child\.|wait\.|node\.passed)/;

export const waitLabel = ({ kind, ask }: Wait): string =>
  `Waiting for ${ask ? (ask.kind === "question" ? "an answer" : "approval") : kind}`;
export const errorText = ({ error }: Data): string | undefined => (typeof error === "string" ? error : error?.message);

export function answerText({ timed_out, approve, message, actor }: Data): string {
  if (timed_out) return "Nobody answered in time.";
  const verdict = approve === undefined ? "Answered" : approve ? "Approved" : "Rejected";
  return `${verdict}${actor ? ` by ${actor}` : ""}${message ? `: ${message}` : "."}`;
}
