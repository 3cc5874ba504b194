import type { Task } from "@taskherd/contract/tasks";
import { useEffect, useMemo, useReducer, useState } from "react";
import { type Loading, refresh, useData } from "../lib/data.ts";
import { throttled, useVisible } from "../lib/live.ts";
import { api } from "../lib/session.ts";
import { Timeline } from "./timeline.ts";

const REDRAW_MS = 60;
const REREAD_MS = 300;

/** Follows a task's events for as long as it is drawn. */
export function useLiveTimeline({ id, kind, created_at }: Task): { timeline: Timeline; error?: Error } {
  const { timeline } = useMemo(() => ({ id, timeline: new Timeline({ kind, created_at }) }), [id, kind, created_at]);
  const [, redraw] = useReducer((draws: number) => draws + 1, 0);
  const [error, setError] = useState<Error>();
  const visible = useVisible();

  useEffect(() => {
    if (!visible) return;
    const controller = new AbortController();
    const { signal } = controller;
    const draw = throttled(redraw, REDRAW_MS, signal);
    const reread = throttled(() => refresh("tasks", "one", id), REREAD_MS, signal);
    const follow = async (): Promise<void> => {
      setError(undefined);
      for await (const event of api.tasks.events(id, { signal, after: timeline.events.at(-1)?.seq })) {
        if (signal.aborted) return;
        timeline.add(event);
        void draw();
        if (event.seq !== undefined) void reread();
      }
    };
    follow().catch((failure: Error) => signal.aborted || setError(failure));
    return () => controller.abort();
  }, [id, timeline, visible]);

  return { timeline, error };
}

/** The steps so far, for a task that is not running. It holds no connection open. */
export function useStoredTimeline({ id, kind, created_at, updated_at }: Task): Loading<Timeline> {
  const load = async (): Promise<Timeline> => {
    const timeline = new Timeline({ kind, created_at });
    for await (const event of api.tasks.history(id, { limit: 500 })) timeline.add(event);
    return timeline;
  };
  return useData(["still", "timeline", id, updated_at], load, { staleTime: "static" });
}
