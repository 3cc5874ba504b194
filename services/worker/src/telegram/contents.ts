import type { FileToKeep } from "@taskherd/core/chat/files";
import { pause } from "@taskherd/core/db/lasting-session";
import { transcribeFile } from "@taskherd/core/speech/transcribe";
import type { Waiting } from "@taskherd/core/telegram/inbox";
import { tagged } from "@taskherd/engine/agent/text";
import { messageOf } from "@taskherd/engine/errors";
import type { Message } from "grammy/types";
import { isFinal, retryAfterOf } from "./bot.ts";
import type { Line } from "./line.ts";

/** One incoming message, with its file fetched. */
export interface Contents {
  /** What the chat's history shows. */
  words: string;
  /** What the model reads. */
  prompt: string;
  file?: FileToKeep;
  /** What the user must be told went wrong. */
  trouble?: string;
}

const MAX_QUOTE = 500;
const MAX_NAME_BYTES = 150;
const DOWNLOAD_TRIES = 6;

function attachmentOf(message: Message): { file_id: string; name: string } | undefined {
  const { photo, voice, audio, video, video_note, document } = message;
  const choices = [
    [photo?.at(-1), "photo.jpg"],
    [voice, "voice.ogg"],
    [audio, audio?.file_name ?? "audio.mp3"],
    [video ?? video_note, video?.file_name ?? "video.mp4"],
    [document, document?.file_name ?? "document"],
  ] as const;
  const [file, name = ""] = choices.find(([each]) => each) ?? [];
  return file && { file_id: file.file_id, name };
}

function wordsOf({ text, caption, sticker, location }: Omit<Message, "reply_to_message">): string {
  return text ?? caption ?? sticker?.emoji ?? (location ? `Location: ${location.latitude}, ${location.longitude}` : "");
}

export const isReadable = (message: Message): boolean => Boolean(wordsOf(message) || attachmentOf(message));

/** Keeps the end, where the extension is, and nothing that a path or a shell would read a meaning into. */
function safeName(name: string): string {
  const characters = [...name.normalize().replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_")].slice(-MAX_NAME_BYTES);
  while (Buffer.byteLength(characters.join("")) > MAX_NAME_BYTES) characters.shift();
  return characters.join("");
}

async function download({ core, bot, signal }: Line, userId: string, fileId: string, path: string): Promise<number> {
  for (let tries = 1; ; tries++) {
    try {
      return (await bot.download(fileId, signal, (bytes) => core.workspaces.write(userId, path, bytes))).size;
    } catch (error) {
      if (isFinal(error) || tries === DOWNLOAD_TRIES || signal.aborted || bot.refusal) throw error;
      await pause(retryAfterOf(error) ?? 500 * 2 ** tries, signal);
    }
  }
}

async function fetchAttachment(line: Line, { seq, user_id, message }: Waiting<Message>): Promise<Partial<Contents>> {
  const attachment = attachmentOf(message);
  if (!attachment) return {};
  const { core, bot, signal } = line;
  const name = safeName(attachment.name);
  const path = `telegram/${seq}-${name}`;
  const contents: Partial<Contents> = {};
  try {
    const size = await download(line, user_id, attachment.file_id, path);
    if (size > 0) contents.file = { path, name };
    contents.prompt = `<attachment>Saved in the workspace as ${path}</attachment>`;
    if (!message.voice) return contents;
    return { ...contents, words: (await transcribeFile(core, user_id, { path, cleanup: true, signal })).text };
  } catch (error) {
    if (signal.aborted || bot.refusal) throw error;
    const trouble = `${name} was not ${contents.prompt ? "transcribed" : "saved"}. ${messageOf(error)}`;
    const prompt = [contents.prompt, tagged("attachment_error", trouble)].filter(Boolean).join("\n");
    return { ...contents, trouble, prompt };
  }
}

export async function contentsOf(line: Line, row: Waiting<Message>): Promise<Contents> {
  const { message } = row;
  const { words: transcript, prompt: note, ...attached } = await fetchAttachment(line, row);
  const words = [wordsOf(message), transcript].filter(Boolean).join("\n");
  const quoted = message.quote?.text ?? (message.reply_to_message && wordsOf(message.reply_to_message));
  const context = quoted && tagged("reply-context", [...quoted].slice(0, MAX_QUOTE).join(""));
  return {
    ...attached,
    words: words || `[${attachmentOf(message)?.name}]`,
    prompt: [context, words, note].filter(Boolean).join("\n"),
  };
}
