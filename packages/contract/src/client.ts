import type { ChatInput, ChatTurn, Message, Session } from "./chat.ts";
import {
  type CallOptions,
  type Connection,
  type CreateOptions,
  Http,
  type Listing,
  pathSegment,
  route,
} from "./client/http.ts";
import { type StreamOptions, streamEvents } from "./client/stream.ts";
import { Tasks } from "./client/tasks.ts";
import type { PageQuery } from "./common.ts";
import type { Delivery, DeliveryListQuery, WebhookSecret } from "./deliveries.ts";
import type { UserEvent, UserEventQuery } from "./events.ts";
import type { Health, Queue, Worker } from "./fleet.ts";
import type { JsonObject } from "./json.ts";
import type { Memory, MemoryListQuery, MemoryPatch } from "./memory.ts";
import type { ProviderInput, ProviderPatch, ProviderTestInput, ProviderTestResult, ProviderView } from "./providers.ts";
import type * as Schedules from "./schedules.ts";
import type { Settings } from "./settings.ts";
import type { SettingsPatch, SettingsSources } from "./settings-view.ts";
import type { Skill, SkillInput, SkillPatch } from "./skills.ts";
import type { Task } from "./tasks.ts";
import type { TelegramAccount, TelegramAccountPatch } from "./telegram.ts";
import type { Tool, ToolCall } from "./tools.ts";
import type { Budget, BudgetPatch, UsageQuery, UsageRow } from "./usage.ts";
import type { ApiKey, KeyInput, Me, NewKey, Secret, User, UserInput, UserPatch } from "./users.ts";
import type { WorkspaceEntry } from "./workspace.ts";

export { ConnectionError, InvalidName, ResponseError } from "./client/errors.ts";
export type { CallOptions, CreateOptions, Listing } from "./client/http.ts";

/** In Node, `url` and `apiKey` default to TASKHERD_URL and TASKHERD_API_KEY. */
export type ClientOptions = Partial<Connection>;
export type Client = ReturnType<typeof createClient>;
type Paging = Partial<PageQuery>;

export interface Collection<Item, Input, Patch, Query = PageQuery> {
  create(input: Input, options?: CreateOptions): Promise<Item>;
  list(query?: Partial<Query>, options?: CallOptions): Listing<Item>;
  get(id: string, options?: CallOptions): Promise<Item>;
  update(id: string, patch: Patch, options?: CallOptions): Promise<Item>;
  delete(id: string, options?: CallOptions): Promise<void>;
}

function collection<Item, Input, Patch, Query = PageQuery>(
  http: Http,
  path: string,
): Collection<Item, Input, Patch, Query> {
  const at = (id: string): string => `${path}/${pathSegment(id)}`;
  return {
    create: (input, options) => http.create(path, input, options),
    list: (query, options) => http.list(path, query, options),
    get: (id, options) => http.get(at(id), {}, options),
    update: (id, patch, options) => http.patch(at(id), patch, options),
    delete: (id, options) => http.delete(at(id), options),
  };
}

/** For a subject that has only some of a collection's routes. */
type Only<Verbs extends keyof Collection<0, 0, 0>, Item, Input, Patch, Query = PageQuery> = Pick<
  Collection<Item, Input, Patch, Query>,
  Verbs
>;

const inWorkspace = (path: string): string =>
  `/workspace/${path.split("/").filter(Boolean).map(pathSegment).join("/")}`;

export function createClient(options: ClientOptions = {}) {
  const env = (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env;
  const http = new Http({
    ...options,
    url: options.url ?? (env?.TASKHERD_URL || "http://127.0.0.1:7373"),
    apiKey: options.apiKey ?? (options.token ? undefined : env?.TASKHERD_API_KEY),
  });
  const lister =
    <Item, Query = PageQuery>(path: string) =>
    (query?: Partial<Query>, options?: CallOptions): Listing<Item> =>
      http.list(path, query, options);
  const getter =
    <Item>(path: string) =>
    (options?: CallOptions): Promise<Item> =>
      http.get(path, {}, options);
  const memories: Only<"list" | "update" | "delete", Memory, never, MemoryPatch, MemoryListQuery> = collection(
    http,
    "/memories",
  );
  const users: Only<"create" | "list" | "get" | "update", User, UserInput, UserPatch> = collection(http, "/users");
  const budgets: Only<"get" | "update", Budget, never, BudgetPatch> = collection(http, "/budgets");
  const telegramAccounts: Only<"list" | "update" | "delete", TelegramAccount, never, TelegramAccountPatch> = collection(
    http,
    "/telegram/accounts",
  );

  return {
    tasks: new Tasks(http),
    cronjobs: {
      ...collection<Schedules.Cronjob, Schedules.CronjobInput, Schedules.CronjobPatch, Schedules.CronjobListQuery>(
        http,
        "/cronjobs",
      ),
      preview: (input: Schedules.PreviewInput, options?: CallOptions): Promise<Schedules.Preview> =>
        http.request("POST", "/cronjobs/preview", { ...options, body: input }),
      run: (id: string, options?: CreateOptions): Promise<Schedules.CronjobRun> =>
        http.create(route`/cronjobs/${id}/run`, {}, options),
      runs: (id: string, query?: Paging, options?: CallOptions): Listing<Schedules.CronjobRun> =>
        http.list(route`/cronjobs/${id}/runs`, query, options),
    },
    reminders: collection<
      Schedules.Reminder,
      Schedules.ReminderInput,
      Schedules.ReminderPatch,
      Schedules.ReminderListQuery
    >(http, "/reminders"),
    deliveries: {
      list: lister<Delivery, DeliveryListQuery>("/deliveries"),
      retry: (id: string, options?: CallOptions): Promise<Delivery> =>
        http.act(route`/deliveries/${id}/retry`, {}, options),
    },
    webhookSecret: getter<WebhookSecret>("/webhook-secret"),
    chat: (input: ChatInput, options?: CreateOptions): Promise<ChatTurn> => http.create("/chat", input, options),
    sessions: {
      list: lister<Session>("/sessions"),
      messages: (id: string, query?: Paging, options?: CallOptions): Listing<Message> =>
        http.list(route`/sessions/${id}/messages`, query, options),
      end: (id: string, options?: CallOptions): Promise<Session> => http.act(route`/sessions/${id}/end`, {}, options),
    },
    /** Everything that happens for this user from now on. */
    events: (query?: UserEventQuery, options?: StreamOptions): AsyncGenerator<UserEvent> =>
      streamEvents(http.connection, { ...options, path: "/events", query }),
    /** Gives nothing if the input's handler ignored the event. */
    sendInput: (name: string, data: JsonObject, options?: CreateOptions): Promise<Task | undefined> =>
      http.create(route`/inputs/${name}`, data, options),
    workspace: {
      list: (folder = "", query?: Paging, options?: CallOptions): Listing<WorkspaceEntry> =>
        http.list(inWorkspace(folder), query, options),
      read: (path: string, options?: CallOptions): Promise<Blob> => http.download(inWorkspace(path), options),
      write: (path: string, content: Blob | string, options?: CallOptions): Promise<WorkspaceEntry> =>
        http.request("PUT", inWorkspace(path), { ...options, bytes: new Blob([content]) }),
      delete: (path: string, options?: CallOptions): Promise<void> => http.delete(inWorkspace(path), options),
    },
    files: { read: (id: string, options?: CallOptions): Promise<Blob> => http.download(route`/files/${id}`, options) },
    memories,
    tools: {
      list: lister<Tool>("/tools"),
      calls: (name: string, query?: { user_id?: string }, options?: CallOptions): Promise<{ data: ToolCall[] }> =>
        http.get(route`/tools/${name}/calls`, query, options),
    },
    skills: collection<Skill, SkillInput, SkillPatch>(http, "/skills"),
    secrets: {
      list: lister<Secret>("/secrets"),
      set: (name: string, value: string, options?: CallOptions): Promise<Secret> =>
        http.request("PUT", route`/secrets/${name}`, { ...options, body: { value } }),
      delete: (name: string, options?: CallOptions): Promise<void> => http.delete(route`/secrets/${name}`, options),
    },
    usage: lister<UsageRow, UsageQuery>("/usage"),
    budgets,
    me: getter<Me>("/me"),
    signIn: (code: string, options?: CallOptions): Promise<NewKey> => http.act("/sign-in", { code }, options),
    users,
    keys: {
      create: (userId: string, input: KeyInput = {}, options?: CallOptions): Promise<NewKey> =>
        http.act(route`/users/${userId}/keys`, input, options),
      list: (userId: string, query?: Paging, options?: CallOptions): Listing<ApiKey> =>
        http.list(route`/users/${userId}/keys`, query, options),
      revoke: (userId: string, keyId: string, options?: CallOptions): Promise<void> =>
        http.delete(route`/users/${userId}/keys/${keyId}`, options),
    },
    settings: {
      get: getter<Settings>("/settings"),
      update: (patch: SettingsPatch, options?: CallOptions): Promise<Settings> =>
        http.patch("/settings", patch, options),
      sources: getter<SettingsSources>("/settings/sources"),
    },
    providers: {
      ...collection<ProviderView, ProviderInput, ProviderPatch>(http, "/providers"),
      test: (id: string, input: ProviderTestInput = {}, options?: CallOptions): Promise<ProviderTestResult> =>
        http.act(route`/providers/${id}/test`, input, { timeoutMs: 120_000, ...options }),
    },
    /** Has the server write a backup into its data folder. */
    backUp: (options?: CallOptions): Promise<{ path: string }> =>
      http.act("/backups", {}, { timeoutMs: 3_600_000, ...options }),
    health: getter<Health>("/health"),
    workers: { list: lister<Worker>("/workers") },
    queues: {
      list: lister<Queue>("/queues"),
      pause: (name: string, options?: CallOptions): Promise<Queue> =>
        http.request("POST", route`/queues/${name}/pause`, options),
      resume: (name: string, options?: CallOptions): Promise<Queue> =>
        http.request("POST", route`/queues/${name}/resume`, options),
    },
    telegramAccounts,
  };
}
