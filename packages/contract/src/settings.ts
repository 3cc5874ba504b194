import { z } from "zod";
import { httpUrl } from "./common.ts";

export const isTimeZone = (zone: string): boolean => {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: zone }));
  } catch {
    return false;
  }
};

/** A group whose members all have defaults, so that it may be left out. */
const group = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).prefault({} as never);
const between = (min: number, max: number, fallback: number) => z.int().min(min).max(max).default(fallback);
const text = z.string().max(2000).default("");
const optionalUrl = z.union([z.literal(""), httpUrl]).default("");
const on = z.boolean().default(true);
const off = z.boolean().default(false);

const strings = z.record(z.string(), z.string());
export const mcpServer = z.union(
  [
    z.strictObject({ url: httpUrl, headers: strings.optional(), approval: z.boolean().optional() }),
    z.strictObject({
      command: z.string().min(1),
      args: z.array(z.string()).optional(),
      env: strings.optional(),
      approval: z.boolean().optional(),
    }),
  ],
  { error: "expected {url, headers?, approval?} or {command, args?, env?, approval?}" },
);
export type McpServer = z.infer<typeof mcpServer>;

export const settings = z.strictObject({
  timezone: z.string().refine(isTimeZone, "expected an IANA time zone such as Europe/Berlin").default("UTC"),
  language: z.string().min(1).max(50).default("en"),
  builtinTools: group({
    webFetch: group({ enabled: on }),
    webSearch: group({
      enabled: on,
      provider: z.enum(["duckduckgo", "brave", "searxng"]).default("duckduckgo"),
      braveSearchApiKey: text,
      searxngUrl: optionalUrl,
      braveUrl: httpUrl.default("https://api.search.brave.com"),
      duckduckgoUrl: httpUrl.default("https://lite.duckduckgo.com"),
    }),
  }),
  tasks: group({
    defaultProvider: text,
    maxDurationMinutes: between(1, 1440, 60),
    telegramDelivery: z.enum(["always", "never"]).default("always"),
    retentionDays: between(0, 36_500, 0),
    loopDetection: group({
      enabled: on,
      method: z.enum(["systematic", "smart"]).default("systematic"),
      maxConsecutiveFailures: between(1, 20, 3),
      smartCheckInterval: between(1, 50, 5),
      smartProvider: text,
    }),
    statusUpdates: group({ enabled: off, intervalMinutes: between(1, 120, 10) }),
  }),
  chat: group({ provider: text, tools: z.array(z.string()).default([]) }),
  mcpServers: z
    .record(z.string().regex(/^[A-Za-z0-9][\w-]{0,31}$/), mcpServer, {
      error: ({ code }) =>
        code === "invalid_key" ? "name a server with 1 to 32 letters, digits, '_' or '-'" : undefined,
    })
    .default({}),
  sessionTimeoutMinutes: between(1, 1440, 30),
  uploads: group({ retentionDays: between(0, 36_500, 0) }),
  factExtraction: group({ enabled: on, providerId: text, minSessionMessages: between(1, 100, 3) }),
  stt: group({
    enabled: off,
    provider: z.enum(["whisper-url", "openai", "ollama"]).default("whisper-url"),
    whisperUrl: optionalUrl,
    providerId: text,
    openaiModel: z.string().min(1).default("whisper-1"),
    ollamaModel: text,
    rewrite: group({ enabled: off, providerId: text }),
  }),
  telegram: group({ enabled: off, botToken: text, batchingDelayMs: between(0, 10_000, 2500), replyInGroups: off }),
});
export type Settings = z.infer<typeof settings>;
