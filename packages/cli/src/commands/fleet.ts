import type { Queue, Worker } from "@taskherd/contract/fleet";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import type { Columns } from "../terminal/table.ts";
import { duration, relative } from "../terminal/text.ts";
import { plainList, showChange } from "./show.ts";

const WORKER_COLUMNS: Columns<Worker> = {
  ID: (worker) => worker.id,
  STATUS: (worker) => worker.status,
  HOST: (worker) => worker.host,
  VERSION: (worker) => worker.version,
  BUSY: (worker) => `${worker.busy}/${worker.slots}`,
  SEEN: (worker) => relative(worker.last_heartbeat_at),
  QUEUES: (worker) => worker.queues.join(", "),
};

const QUEUE_COLUMNS: Columns<Queue> = {
  NAME: (queue) => queue.name,
  STATUS: (queue) => (queue.paused ? "paused" : queue.workers > 0 ? "live" : "no worker"),
  READY: (queue) => queue.ready,
  RUNNING: (queue) => queue.running,
  OLDEST: (queue) => (queue.ready > 0 ? duration(queue.oldest_ready_seconds * 1000) : ""),
  WORKERS: (queue) => queue.workers,
};

export function fleetCommands(program: Command): void {
  const workers = program.command("workers").description("see the workers (admin)");
  plainList(
    workers,
    "list workers",
    (client) => client.workers.list,
    WORKER_COLUMNS,
    "No worker is running. Start one: taskherd worker",
  );

  const queues = program.command("queues").description("see, pause and resume queues (admin)");
  plainList(queues, "list queues", (client) => client.queues.list, QUEUE_COLUMNS, "No queue has a task or a worker.");
  queues
    .command("pause <name>")
    .description("start no further task of a queue")
    .action(async (name: string) =>
      showChange(await connect().queues.pause(name), `"${name}" is paused. Running tasks go on.`),
    );
  queues
    .command("resume <name>")
    .description("start a queue's tasks again")
    .action(async (name: string) => showChange(await connect().queues.resume(name), `"${name}" is resumed.`));
}
