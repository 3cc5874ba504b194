import type { Provider } from "@taskherd/contract/providers";
import type { Settings } from "@taskherd/contract/settings";
import { messageOf } from "@taskherd/engine/errors";
import { httpFailure, publishable } from "./failures.ts";
import { bearer, urlOf } from "./protocols/protocol.ts";

export interface Transcription {
  stt: Settings["stt"];
  providers: readonly Provider[];
  audio: Uint8Array;
  filename: string;
  mimeType: string;
  /** A code such as `en`. Without one the service detects the language. */
  language?: string;
  signal?: AbortSignal;
}

const TIMEOUT_SECONDS = 120;

/** The raw transcript of a recording, by the service that the `stt` settings name. An error's message is fit to show. */
export async function transcribe(job: Transcription): Promise<string> {
  const { stt } = job;
  if (!stt.enabled) throw new Error("Speech-to-text is turned off. An admin can set stt.enabled.");
  if (stt.provider === "whisper-url") {
    if (!stt.whisperUrl) throw new Error("Speech-to-text needs the setting stt.whisperUrl.");
    return post(job, stt.whisperUrl, formOf(job));
  }
  const [providerId, ...named] = stt.providerId.trim().split(":");
  const model = named.join(":");
  const provider = job.providers.find(({ id, enabled }) => id === providerId && enabled !== false);
  if (!provider) throw new Error("Speech-to-text needs the id of an enabled provider in stt.providerId.");
  if (stt.provider === "ollama") return askOllama(job, provider, model || stt.ollamaModel || "whisper");
  const form = formOf(job);
  form.set("model", model || stt.openaiModel);
  return post(job, urlOf(provider, "/v1/audio/transcriptions", "/v1"), form, provider);
}

function formOf({ audio, filename, mimeType, language }: Transcription): FormData {
  const form = new FormData();
  form.set("file", new Blob([audio as Uint8Array<ArrayBuffer>], { type: mimeType }), filename);
  form.set("response_format", "text");
  if (language) form.set("language", language);
  return form;
}

async function askOllama(job: Transcription, provider: Provider, model: string): Promise<string> {
  const language = job.language ? ` Its language is ${JSON.stringify(job.language)}.` : "";
  const content = `Transcribe this recording.${language} Answer with the transcript and nothing else.`;
  const messages = [{ role: "user", content, images: [Buffer.from(job.audio).toString("base64")] }];
  const request = JSON.stringify({ model, stream: false, messages });
  const body = new Blob([request], { type: "application/json" });
  const answer = await post(job, urlOf(provider, "/api/chat", "/v1"), body, provider);
  try {
    return JSON.parse(answer).message.content.trim();
  } catch {
    throw new Error("Speech-to-text failed: Ollama's answer holds no transcript.");
  }
}

async function post(job: Transcription, url: string, body: FormData | Blob, provider?: Provider): Promise<string> {
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const signal = job.signal ? AbortSignal.any([job.signal, timeout]) : timeout;
  let problem: string;
  try {
    const response = await fetch(url, { method: "POST", body, signal, headers: provider && bearer(provider) });
    const text = await response.text();
    if (response.ok) return text.trim();
    problem = httpFailure(response.status, {}, text).message;
  } catch (error) {
    job.signal?.throwIfAborted();
    problem = timeout.aborted ? `no answer in ${TIMEOUT_SECONDS} s` : messageOf((error as Error).cause ?? error);
  }
  throw new Error(`Speech-to-text failed: ${publishable(problem, provider?.api_key)}`);
}
