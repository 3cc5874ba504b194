import { taskStatus } from "@taskherd/contract/tasks";
import { Gauge } from "prom-client";
import type { Core } from "../core.ts";
import { COUNTS_BY_QUEUE } from "../tasks/tallies.ts";
import { listQueues, listWorkers } from "./status.ts";

type Sample = [labels: Record<string, string>, value: number];

/** A reading is kept for this many times as long as it took, so that scraping a large database stays cheap. */
const KEPT_FOR = 20;
const FREE_MS = 50;

function addGauge(
  core: Core,
  name: string,
  help: string,
  labelNames: string[],
  read: () => Sample[] | Promise<Sample[]>,
): void {
  let goodUntil = 0;
  new Gauge({
    name,
    help,
    labelNames,
    registers: [core.metrics],
    async collect() {
      const startedAt = performance.now();
      if (startedAt < goodUntil) return;
      const samples = await read();
      this.reset();
      for (const [labels, value] of samples) this.set(labels, value);
      goodUntil = startedAt + KEPT_FOR * (performance.now() - startedAt - FREE_MS);
    },
  });
}

export function addSlotGauge(core: Core, read: () => Promise<{ busy: number; free: number }>): void {
  addGauge(
    core,
    "taskherd_slots",
    "Task slots: the fleet's on the API, and a worker's own on its port.",
    ["state"],
    async () => Object.entries(await read()).map(([state, count]) => [{ state }, count]),
  );
}

export function addProcessGauges(core: Core): void {
  addGauge(core, "process_resident_memory_bytes", "Memory of this process.", [], () => [
    [{}, process.memoryUsage.rss()],
  ]);
  const { transport } = core.wakeups;
  if (transport.kind === "redis")
    addGauge(core, "taskherd_redis_up", "Whether this process reaches Redis.", [], () => [
      [{}, Number(transport.isUp())],
    ]);
}

/** The state of the whole fleet, read from the database. */
export function addFleetGauges(core: Core): void {
  addGauge(core, "taskherd_tasks", "Stored tasks.", ["queue", "status"], async () => {
    const { rows } = await COUNTS_BY_QUEUE.execute(core.db);
    const queues = new Set(["default", ...rows.map(({ queue }) => queue)]);
    const zeros = [...queues].flatMap((queue) => taskStatus.options.map((status): Sample => [{ queue, status }, 0]));
    return [...zeros, ...rows.map(({ count, ...labels }): Sample => [labels, count])];
  });
  addGauge(core, "taskherd_oldest_queued_seconds", "How long the oldest ready task has waited.", ["queue"], async () =>
    (await listQueues(core)).map(({ name, oldest_ready_seconds }) => [{ queue: name }, oldest_ready_seconds]),
  );
  addGauge(core, "taskherd_workers", "Workers. A lost one counts for an hour.", ["status"], async () => {
    const workers = await listWorkers(core);
    return ["live", "draining", "lost"].map((status) => [
      { status },
      workers.filter((each) => each.status === status).length,
    ]);
  });
  addSlotGauge(core, async () => {
    const total = { busy: 0, free: 0 };
    for (const { status, slots, busy } of await listWorkers(core)) {
      if (status !== "lost") total.busy += busy;
      if (status === "live") total.free += Math.max(0, slots - busy);
    }
    return total;
  });
  addGauge(core, "taskherd_deliveries", "Deliveries that have not arrived.", ["channel", "status"], async () => {
    const count = core.db.fn.countAll<number>().as("count");
    const open = core.db.selectFrom("deliveries").where("status", "in", ["pending", "failed"]);
    const rows = await open.select(["channel", "status", count]).groupBy(["channel", "status"]).execute();
    return rows.map(({ count, ...labels }) => [labels, count]);
  });
}
