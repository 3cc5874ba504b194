import { QueryObserver } from "@tanstack/react-query";
import { expect, test } from "vitest";
import { queries, refresh } from "../src/lib/data.ts";

test("a change that comes during a first load is not lost", async () => {
  let stored = "queued";
  const list = new QueryObserver(queries, { queryKey: ["tasks", "page"], queryFn: async () => stored });
  const unsubscribe = list.subscribe(() => {});
  stored = "completed";
  await refresh("tasks");
  expect(list.getCurrentResult().data).toBe("completed");
  unsubscribe();
});
