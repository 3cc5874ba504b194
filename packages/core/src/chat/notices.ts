import type { Task } from "@taskherd/contract/tasks";
import { escapeAttribute, escapeText, shorten } from "@taskherd/engine/agent/text";
import { NO_RESULT } from "@taskherd/engine/workflow/definition";
import type { Core, Tx } from "../core.ts";
import type { ChatSource, SessionRow } from "../db/schema/chat.ts";
import { ApiError } from "../errors.ts";
import type { LocalChannel } from "../outbox/channel.ts";
import type { Notice } from "../outbox/enqueue.ts";
import { relayNotice } from "../telegram/relay.ts";
import { filesSentBy } from "./files.ts";
import { type NewMessage, storeMessage } from "./messages.ts";
import { beginSession, findSession, lockOpenSession } from "./sessions.ts";
import { startTurn } from "./turns.ts";

/** The chat shows a result in full. The model that retells it gets this much. */
const RETOLD_TOKENS = 8000;
const STATE_TOKENS = 750;

export const chatChannel: LocalChannel<Notice> = {
  name: "chat",
  async deliver(tx, { user_id, payload: notice }) {
    if (notice.type === "reminder.due") {
      const { message: content, ...reminder } = notice.data;
      const metadata = { type: "reminder", reminder_id: reminder.id, name: reminder.name ?? null, reminder };
      await postNotice(tx, await sessionForNotice(tx, user_id), { content, metadata });
    } else if (notice.type === "cronjob.message") {
      const { cronjob_id, name, slot, message: content } = notice.data;
      const metadata = { type: "cronjob_message", cronjob_id, name, slot };
      await postNotice(tx, await sessionForNotice(tx, user_id), { content, metadata });
    } else await postTaskResult(tx, notice.data);
  },
};

export async function sessionForNotice(tx: Tx, userId: string, origin?: string | null): Promise<SessionRow> {
  const known = (await lockOpenSession(tx, userId)) ?? (origin && (await findSession(tx, { id: userId }, origin)));
  return known || beginSession(tx, userId, (await lastChannelOf(tx, userId)) ?? "web");
}

export async function postNotice(
  tx: Tx,
  { id: session_id, user_id, last_source: source }: SessionRow,
  notice: Pick<NewMessage, "id" | "content" | "metadata" | "files" | "task_id">,
): Promise<void> {
  await relayNotice(tx, await storeMessage(tx, { ...notice, user_id, session_id, source, role: "system" }));
}

/** What a notice says about a task besides its words. */
export async function figuresOf(core: Core, task: Task): Promise<Figures> {
  const { calls } = await core.db
    .selectFrom("journal")
    .select(({ fn }) => fn.countAll<number>().as("calls"))
    .where("task_id", "=", task.id)
    .where("type", "=", "tool.finished")
    .executeTakeFirstOrThrow();
  return {
    task_id: task.id,
    task_name: task.name ?? "unnamed",
    trigger: task.trigger,
    duration_minutes: Math.round(task.running_ms / 6000) / 10,
    tokens_used: task.usage.input_tokens + task.usage.output_tokens,
    cost_usd: task.usage.cost_usd,
    tool_calls: calls,
  };
}

type Figures = Record<"task_id" | "task_name" | "trigger", string> &
  Record<"duration_minutes" | "tokens_used" | "tool_calls", number> & { cost_usd: number | null };

async function postTaskResult(tx: Tx, task: Task): Promise<void> {
  const session = await sessionForNotice(tx, task.user_id, task.session_id);
  const figures = await figuresOf(tx, task);
  const status = task.pending ? "question" : task.status;
  const content = summaryOf(task);
  const source = await lastChannelOf(tx, task.user_id);
  const reply = { ...figures, type: "task_retelling", status };
  const prompt = injection(figures, status, content);
  const task_id = source && (await startTurn(tx, session, { prompt }, { source, reply }).catch(unlessRefused));
  const files = task.pending ? [] : await filesSentBy(tx, task);
  const metadata = { ...figures, type: "task_result", status, pending: task.pending };
  await postNotice(tx, session, { content, metadata, files, task_id });
}

/** A turn can be refused, as when the user has a cost limit and the chat's model no price. The result must still show. */
function unlessRefused(error: unknown): undefined {
  if (!(error instanceof ApiError)) throw error;
}

/** Where the user last wrote from, if they ever did. */
async function lastChannelOf(core: Core, userId: string): Promise<ChatSource | undefined> {
  const written = core.db.selectFrom("messages").select("source").where("user_id", "=", userId);
  const last = written.where("role", "=", "user").orderBy("created_at", "desc").limit(1);
  return (await last.executeTakeFirst())?.source;
}

function summaryOf({ kind, pending, error, result, output }: Task): string {
  if (pending?.kind === "approval")
    return `The task waits for a person to approve calling ${pending.tool} with ${JSON.stringify(pending.arguments)}`;
  if (pending) return pending.question ?? "The task is paused until someone resumes it.";
  // A workflow that leaves no text in `result` has only its state to show.
  if (kind === "workflow" && result === NO_RESULT)
    return `${result}\n\n${shorten(JSON.stringify(output), STATE_TOKENS)}`;
  const parts = [error?.message, result || (output === null ? "" : JSON.stringify(output))].filter(Boolean);
  return [...new Set(parts)].join("\n\n") || "The task ended with nothing to report.";
}

function injection(figures: Figures, status: string, body: string): string {
  const { task_id, task_name, trigger, duration_minutes, tokens_used } = figures;
  const attributes = Object.entries({ task_id, task_name, status, trigger, duration_minutes, tokens_used }).map(
    ([name, value]) => `${name}="${escapeAttribute(String(value))}"`,
  );
  return `<task_injection ${attributes.join(" ")}>${escapeText(shorten(body, RETOLD_TOKENS))}</task_injection>`;
}
