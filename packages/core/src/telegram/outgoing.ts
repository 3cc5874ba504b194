import { hash } from "node:crypto";
import type { Pending } from "@taskherd/contract/tasks";
import type { Core, Tx } from "../core.ts";
import { enqueue } from "../outbox/enqueue.ts";

/** A chat, and the account for whose sake the bot writes there. In a private chat the two ids are the same. */
export type Address = { account_id: string; chat_id: string };

export interface Text {
  /** Short plain lines above the text. The first is bold. */
  heading?: string;
  text: string;
  /** Default: word for word. */
  style?: "markdown" | "code";
  buttons?: { text: string; callback_data: string }[];
}

export type Post = Text | { file_id: string };
export type TelegramPayload = Post & { account_id: string };

/** Empty while Telegram is off. */
export const botTokenOf = ({ config: { settings } }: Core): string =>
  settings.telegram.enabled ? settings.telegram.botToken.trim() : "";

export function post(
  tx: Tx,
  about: { user_id: string; type: string; task_id?: string },
  addresses: Address[],
  posts: Post[],
): Promise<void> {
  const rows = addresses.flatMap(({ account_id, chat_id }) =>
    posts.map((each) => ({
      ...about,
      channel: "telegram" as const,
      target: chat_id,
      lane: chat_id,
      payload: { ...each, account_id },
    })),
  );
  return enqueue(tx, rows);
}

/** A button's data has room for 64 bytes. */
export const fingerprintOf = ({ id }: Pending): string => hash("sha256", id, "base64url").slice(0, 16);

export function decisionOf(data: string): { approve: boolean; taskId: string; fingerprint: string } {
  const [verb, taskId = "", fingerprint = ""] = data.split(" ");
  return { approve: verb === "approve", taskId, fingerprint };
}

const SHOWN_ARGUMENT_CHARACTERS = 12_000;

export function approvalRequest(heading: string, taskId: string, pending: Pending): Text {
  const call = `${pending.tool} ${JSON.stringify(pending.arguments, null, 2)}`;
  const hidden = call.length - SHOWN_ARGUMENT_CHARACTERS;
  const rest = hidden > 0 ? `\n[${hidden} more characters are not shown. The dashboard has the whole call.]` : "";
  return {
    heading,
    text: call.slice(0, SHOWN_ARGUMENT_CHARACTERS) + rest,
    style: "code",
    buttons: ["Approve", "Reject"].map((text) => ({
      text,
      callback_data: `${text.toLowerCase()} ${taskId} ${fingerprintOf(pending)}`,
    })),
  };
}
