import { useEffect, useState, useSyncExternalStore } from "react";
import { refresh } from "./data.ts";
import { refreshSeconds } from "./preferences.ts";
import { api, useViewer } from "./session.ts";
import { toast } from "./toast.ts";

const REOPEN_MS = 5000;

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/** A browser opens only six connections to a host, so a hidden tab must give up its streams. */
export const useVisible = (): boolean => useSyncExternalStore(onVisibilityChange, () => !document.hidden);

/** Runs `work` at once, then at most once per `ms` after it has ended. No call is lost, and none overlap. */
export function throttled(work: () => unknown, ms: number, signal: AbortSignal): () => Promise<void> {
  let wanted = false;
  let busy = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted && !signal.aborted) {
      wanted = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, ms));
    }
    busy = false;
  };
}

/** Refreshes what is on the screen as events come. Gives whether the stream is connected. */
export function useLiveUpdates(): boolean {
  const [connected, setConnected] = useState(true);
  const seconds = Number(refreshSeconds.use());
  const visible = useVisible();
  const user_id = useViewer().isAdmin ? "all" : undefined;

  useEffect(() => {
    if (!visible) return;
    const controller = new AbortController();
    const { signal } = controller;
    const refresher = (topic: string, ms: number): (() => unknown) =>
      throttled(() => ms > 0 && refresh(topic), ms, signal);
    const refreshTasks = refresher("tasks", seconds * 1000);
    const refreshChat = refresher("chat", 250);
    let dropped = false;
    const onConnection = (isUp: boolean): void => {
      setConnected(isUp);
      // Whatever happened before the stream opened was not told.
      if (isUp) void (dropped ? refresh() : [refreshTasks(), refreshChat()]);
      dropped = !isUp;
    };
    const listen = async (): Promise<void> => {
      try {
        for await (const event of api.events({ user_id }, { signal, onConnection })) {
          if (event.type === "task.changed") refreshTasks();
          if (event.type === "reminder.due") toast(`Reminder: ${event.data.message}`);
          refreshChat();
        }
      } catch {
        if (signal.aborted) return;
        onConnection(false);
        setTimeout(listen, REOPEN_MS);
      }
    };
    void listen();
    return () => controller.abort();
  }, [seconds, visible, user_id]);

  return connected;
}

/** The time, renewed every `ms`, or standing still if that is false. */
export function useNow(ms: number | false): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    if (!ms) return;
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return Date.now();
}
