import {
  keepPreviousData,
  QueryClient,
  type UseQueryOptions,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import type { Page } from "@taskherd/contract/common";
import { useState } from "react";
import { refreshSeconds } from "./preferences.ts";

// The client retries by itself, and a server on this machine answers even when the browser is offline.
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

/** The first word of a key says what refreshes it: events for `tasks` and `chat`, a timer for `polled`. */
export type Key = [topic: "tasks" | "chat" | "polled" | "still", name: string, ...unknown[]];

/** Reads again what is on the screen under a key. A first load is never restarted, and may predate the change. */
export async function refresh(...queryKey: unknown[]): Promise<void> {
  const loading = queries.isFetching({ queryKey, predicate: ({ state }) => state.data === undefined });
  await queries.invalidateQueries({ queryKey });
  if (loading > 0) await queries.invalidateQueries({ queryKey });
}

const MIN_POLL_SECONDS = 5;
/** A slow answer, such as a count of millions, is asked for less often, so that an open tab cannot load the database. */
const REST_FACTOR = 40;

function usePolling([topic]: Key): number | false {
  const seconds = Number(refreshSeconds.use());
  return topic === "polled" && seconds > 0 && Math.max(seconds, MIN_POLL_SECONDS) * 1000;
}

export function useData<T>(key: Key, load: () => Promise<T>, options?: Partial<UseQueryOptions<T>>): UseQueryResult<T> {
  const [tookMs, setTookMs] = useState(0);
  const interval = usePolling(key);
  const queryFn = async (): Promise<T> => {
    const began = performance.now();
    return load().finally(() => interval && setTookMs(performance.now() - began));
  };
  const refetchInterval = interval && Math.max(interval, tookMs * REST_FACTOR);
  return useQuery({ queryKey: key, queryFn, refetchInterval, ...options });
}

/** Keeps the old data on the screen while that of a new key loads. */
export const calm = { placeholderData: keepPreviousData };

export interface Loading<T> {
  data: T | undefined;
  error?: Error | null;
  refetch?(): unknown;
  /** Present while a further page exists. */
  loadMore?(): Promise<unknown>;
}

export function usePages<T>(key: Key, load: (cursor?: string) => Promise<Page<T>>, options = {}): Loading<T[]> {
  const { data, error, refetch, hasNextPage, fetchNextPage } = useInfiniteQuery({
    queryKey: key,
    queryFn: ({ pageParam }) => load(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    refetchInterval: usePolling(key),
    ...options,
  });
  return {
    data: data?.pages.flatMap((page) => page.data),
    error,
    refetch,
    ...(hasNextPage && { loadMore: fetchNextPage }),
  };
}

export async function everything<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
