import type { UseQueryResult } from "@tanstack/react-query";
import type { Health, Queue, Worker } from "@taskherd/contract/fleet";
import type { ProviderView } from "@taskherd/contract/providers";
import type { TaskStats, TaskStatsQuery } from "@taskherd/contract/task-admin";
import type { Task, TaskListQuery } from "@taskherd/contract/tasks";
import type { User } from "@taskherd/contract/users";
import { calm, everything, type Key, type Loading, useData, usePages } from "./data.ts";
import { api, useViewer } from "./session.ts";

export const DEMO_MODEL = "demo:tour";

function useAdminList<T>(key: Key, list: () => AsyncIterable<T>): UseQueryResult<T[]> {
  return useData(key, () => everything(list()), { enabled: useViewer().isAdmin });
}

export const useHealth = (): UseQueryResult<Health> => useData(["polled", "health"], () => api.health());
export const useWorkers = (): UseQueryResult<Worker[]> => useAdminList(["polled", "workers"], api.workers.list);
export const useQueues = (): UseQueryResult<Queue[]> => useAdminList(["polled", "queues"], api.queues.list);
export const useProviders = (): UseQueryResult<ProviderView[]> =>
  useAdminList(["still", "providers"], api.providers.list);
export const useTask = (id: string): UseQueryResult<Task> => useData(["tasks", "one", id], () => api.tasks.get(id));

export function useUsers(): Loading<User[]> {
  const enabled = useViewer().isAdmin;
  return usePages(["still", "users"], (cursor) => api.users.list({ cursor, limit: 200 }), { enabled });
}

export function useTasks(filter: Partial<TaskListQuery>): Loading<Task[]> {
  const query = { ...useViewer().whose, ...filter };
  return usePages(["tasks", "pages", query], (cursor) => api.tasks.list({ ...query, cursor }));
}

export const useInbox = (): Loading<Task[]> =>
  useTasks({ status: ["paused"], kind: ["agent", "workflow", "chat"], order: "oldest" });

/** Every `provider:model` that is known, to suggest while typing. */
export function useModelNames(): string[] {
  const names = useProviders().data?.flatMap(({ id, default_model, models = [] }) =>
    [default_model, ...models.map((model) => model.id)].filter(Boolean).map((model) => `${id}:${model}`),
  );
  return [...new Set(names)];
}

/** The server keeps counts by status ready. Any other may read many rows, so it follows the timer and not each event. */
export function useTaskStats(filter: TaskStatsQuery): UseQueryResult<TaskStats> {
  const query = { ...useViewer().whose, ...filter };
  const topic = Object.keys(filter).every((name) => name === "status") ? "tasks" : "polled";
  return useData([topic, "stats", query], () => api.tasks.stats(query), calm);
}

export const useUserNames = (): Record<string, string> =>
  Object.fromEntries(useUsers().data?.map(({ id, name }) => [id, name]) ?? []);
