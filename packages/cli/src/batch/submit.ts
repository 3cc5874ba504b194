import { randomBytes } from "node:crypto";
import { type Client, ResponseError } from "@taskherd/contract/client";
import { LIMITS } from "@taskherd/contract/limits";
import { showChange } from "../commands/show.ts";
import type { SubmitFlags } from "../commands/submit.ts";
import { fieldsFrom } from "../commands/task-fields.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { interruptible } from "../follow/interrupt.ts";
import { globals } from "../globals.ts";
import { nameOf, readText } from "../read.ts";
import { drained, note, print, printJson } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { count, inert } from "../terminal/text.ts";
import { type Line, parseLines } from "./lines.ts";
import { waitForAll } from "./wait.ts";

/** Well within the API's limits, so that the bar moves and each request is short. */
const BATCH = { items: LIMITS.batchItems / 2, bytes: LIMITS.bodyBytes / 4 };

export async function submit(file: string, flags: SubmitFlags): Promise<void> {
  const name = nameOf(file);
  const lines = parseLines(name, await readText(file), await fieldsFrom(flags));
  if (flags.dryRun)
    return showChange({ count: lines.length, dry_run: true }, `Would queue ${count(lines.length, "task")}.`);
  const client = connect();
  const key = flags.key ?? randomBytes(6).toString("hex");
  for (const [index, { task }] of lines.entries()) task.idempotency_key ??= `${key}:${index}`;
  // Said first, since the process may not live to say it later.
  note(
    inert(
      `Queueing ${count(lines.length, "task")}. If this stops early, repeat it with --key ${key} and none is queued twice.`,
    ),
  );

  await interruptible(async (signal) => {
    const ids: string[] = [];
    const progress = progressBar("Queueing", lines.length);
    try {
      for (const batch of batchesOf(lines)) {
        progress(ids.length);
        for (const task of await send(client, name, batch, signal)) {
          ids.push(task.id);
          if (!flags.wait) globals.json ? printJson(task) : print(task.id);
        }
        await drained();
      }
      note(`Queued ${count(ids.length, "task")}.`);
      if (flags.wait) process.exitCode = await waitForAll(client, ids, signal);
    } catch (error) {
      if (ids.length > 0)
        note(inert(`At least ${ids.length} of ${lines.length} were queued, and go on. To continue, add --key ${key}`));
      if (!signal.aborted) throw error;
      process.exitCode = EXIT.interrupted;
    }
  });
}

function* batchesOf(lines: Line[]): Generator<Line[]> {
  let batch: Line[] = [];
  let bytes = 0;
  for (const line of lines) {
    const size = Buffer.byteLength(JSON.stringify(line.task));
    if (batch.length === BATCH.items || (batch.length > 0 && bytes + size > BATCH.bytes)) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(line);
    bytes += size;
  }
  yield batch;
}

function send(
  { tasks }: Client,
  name: string,
  batch: Line[],
  signal: AbortSignal,
): ReturnType<typeof tasks.createMany> {
  return tasks
    .createMany(
      batch.map(({ task }) => task),
      { signal },
    )
    .catch((error: unknown) => {
      if (error instanceof ResponseError) {
        error.message = error.message.replace(/^tasks\.(\d+)\./, (_, index) => `${name}:${batch[index]?.number}: `);
      }
      throw error;
    });
}
