import type { JsonObject } from "@taskherd/contract/json";
import type { Answer, Entry, EntryData, EntryOf } from "../journal.ts";
import type { Action } from "./action.ts";

// The mark tells the wait that guards a call from any that its handler asks for later.
type WaitBegan = EntryData["wait.began"] & { guards_call?: true };

export function askForApproval(key: string, action: Action, args: JsonObject): EntryOf<"wait.began"> {
  const ask = { kind: "approval", tool: action.name, arguments: args } as const;
  const on = { kind: "person", ask: action.approval === "admin" ? { ...ask, admin_only: true } : ask } as const;
  const data: WaitBegan = { key, on, guards_call: true };
  return { type: "wait.began", data };
}

export interface Answers {
  /** What was said when this call waited for approval. */
  approval?: Answer;
  /** Only an admin could say yes to it. */
  adminOnly?: boolean;
  /** How the latest wait that the handler asked for ended. */
  resumed?: Answer;
}

export function answersIn(earlier: readonly Entry[]): Answers {
  const answers: Answers = {};
  let open: "approval" | "resumed" | undefined;
  for (const entry of earlier) {
    // A wait for the context's key is the host's, and says nothing of approval.
    if (entry.type === "wait.began" && entry.data.on.kind !== "concurrency") {
      // Only a person's wait is answered. An approval that ends any other way stays refused.
      open = (entry.data as WaitBegan).guards_call ? "approval" : "resumed";
      const { on } = entry.data;
      if (open === "approval") answers.adminOnly = on.kind === "person" && on.ask.admin_only;
      // A second approval is asked for the arguments as the first one left them.
      const edited = answers[open]?.arguments;
      answers[open] = open === "approval" && edited ? { arguments: edited } : {};
    } else if (entry.type === "task.resumed" && open) {
      const { key: _key, ...answer } = entry.data;
      answers[open] = { ...answers[open], ...answer };
    }
  }
  return answers;
}

/** Why the call may not run, if the answer is anything but a yes. */
export function refusalIn({ approve, timed_out, message }: Answer): string | undefined {
  if (timed_out) return "Nobody approved this call in time, so it counts as refused and did not run.";
  if (approve === true) return undefined;
  return `A person refused this call, so it did not run.${message ? ` They said: ${message}` : ""}`;
}

/** What the model must know of a yes, to go before the call's result. */
export function remarksOn({ arguments: edited, message }: Answer): string {
  const edit = edited ? `The person who approved this call changed its arguments to ${JSON.stringify(edited)}.\n` : "";
  return message ? `${edit}The person who approved this call said: ${message}\n` : edit;
}
