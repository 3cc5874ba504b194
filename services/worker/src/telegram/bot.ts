import type { Core } from "@taskherd/core/core";
import { ApiError } from "@taskherd/core/errors";
import { botTokenOf } from "@taskherd/core/telegram/outgoing";
import { messageOf } from "@taskherd/engine/errors";
import type { Api, GrammyError, HttpError, RawApi } from "grammy";

const TELEGRAM_URL = "https://api.telegram.org";
/** Long enough to upload the largest file over a slow line. */
const UPLOAD_SECONDS = 300;
const CALL_SECONDS = 60;
const UPLOADS = new Set(["sendPhoto", "sendDocument"]);

/** A failed call, free of the token, which grammy's own errors carry in a URL. */
export class BotError extends Error {
  constructor(
    message: string,
    /** Absent if Telegram did not answer. */
    readonly status?: number,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** Telegram or taskherd has refused this very request, and would again. */
export const isFinal = (error: unknown): error is Error =>
  error instanceof ApiError || (error instanceof BotError && [400, 403, 413].includes(error.status ?? 0));

/** How long Telegram said to wait, if it did. */
export const retryAfterOf = (error: unknown): number | undefined =>
  (error instanceof BotError && error.retryAfterMs) || undefined;

type Method = Exclude<keyof RawApi, "getMe">;
type Untyped = Record<string, (...args: unknown[]) => Promise<never>>;

export class Bot {
  readonly token: string;
  /** Set once Telegram refuses the token. No request goes out after that. */
  refusal: BotError | undefined;
  readonly #core: Core;
  readonly #root: string;
  #api: Promise<Api> | undefined;

  constructor(core: Core, token: string) {
    this.#core = core;
    this.#root = (core.options.telegramUrl ?? TELEGRAM_URL).replace(/\/+$/, "");
    this.token = token;
  }

  call<M extends Method>(method: M, payload: Parameters<RawApi[M]>[0], signal: AbortSignal): ReturnType<RawApi[M]> {
    return this.#request(method, [payload], signal) as never;
  }

  getMe(signal: AbortSignal): ReturnType<RawApi["getMe"]> {
    return this.#request("getMe", [], signal);
  }

  /** For a courtesy whose loss does no harm. It never rejects. */
  async offer<M extends Method>(method: M, payload: Parameters<RawApi[M]>[0], signal: AbortSignal): Promise<void> {
    await this.#request(method, [payload], signal).catch((err) => this.#core.log.debug({ err }, `${method} failed`));
  }

  /** Hands the bytes of an incoming file to `save`. */
  async download<T>(
    fileId: string,
    signal: AbortSignal,
    save: (bytes: AsyncIterable<Uint8Array>) => Promise<T>,
  ): Promise<T> {
    const { file_path } = await this.call("getFile", { file_id: fileId }, signal);
    const response = await fetch(`${this.#root}/file/bot${this.token}/${file_path}`, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(UPLOAD_SECONDS * 1000)]),
    }).catch((error) => Promise.reject(this.#unanswered(error.cause ?? error)));
    if (response.ok && response.body) return save(response.body);
    await response.body?.cancel();
    throw new BotError(`Telegram answered the download with ${response.status}.`, response.status);
  }

  async #request(method: string, args: unknown[], signal: AbortSignal): Promise<never> {
    if (this.refusal) throw this.refusal;
    this.#api ??= import("grammy").then(({ Api }) => new Api(this.token, { apiRoot: this.#root }));
    const raw = (await this.#api).raw as unknown as Untyped;
    const limit = new AbortController();
    const abort = (): void => limit.abort();
    const timer = setTimeout(abort, (UPLOADS.has(method) ? UPLOAD_SECONDS : CALL_SECONDS) * 1000);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    try {
      return await (raw[method] as Untyped[string])(...args, limit.signal);
    } catch (error) {
      throw this.#failure(error as GrammyError | HttpError);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }

  #failure(error: GrammyError | HttpError): BotError {
    if (!("error_code" in error)) return this.#unanswered(error.error ?? error);
    const { error_code: status, description, parameters } = error;
    // A token that is not even well-formed gets a 404.
    if (status !== 401 && !(status === 404 && error.method === "getMe"))
      return new BotError(`Telegram answered ${status}: ${description}`, status, (parameters.retry_after ?? 0) * 1000);
    const advice = "Telegram refused the bot token, so the bot has stopped. Set a valid telegram.botToken.";
    if (!this.refusal) this.#core.log.error(advice);
    this.refusal = new BotError(advice, status);
    return this.refusal;
  }

  #unanswered(cause: unknown): BotError {
    const reason = messageOf(cause).replace(/https?:\/\/\S+/g, this.#root);
    return new BotError(`Telegram did not answer: ${reason.replaceAll(this.token, "[token]")}`);
  }
}

const bots = new WeakMap<Core, Bot>();

/** The same object until the token changes or Telegram is turned off. */
export function botOf(core: Core): Bot | undefined {
  const token = botTokenOf(core);
  if (!token) bots.delete(core);
  else if (bots.get(core)?.token !== token) bots.set(core, new Bot(core, token));
  return bots.get(core);
}
