import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type pg from "pg";
import type { CoreOptions } from "../core.ts";
import type { Backend } from "../db/backend.ts";
import { kyselyOn } from "../db/database.ts";
import { adoptKey } from "../encryption/unlock.ts";
import { StartupError } from "../errors.ts";
import { FOLDERS } from "./format.ts";
import { readBackup } from "./read.ts";
import { FileRestorer } from "./restore-files.ts";
import { RowRestorer } from "./restore-rows.ts";

export interface Restore extends Pick<CoreOptions, "dataDir" | "encryptionKey" | "previousEncryptionKey"> {
  overwrite?: boolean;
  pauseQueues?: boolean;
}

const OTHER_PROCESSES = `select from pg_stat_activity where datname = current_database()
  and application_name like 'taskherd %' and application_name <> current_setting('application_name')`;
const PAUSE_QUEUES = `insert into paused_queues
  select queue from tasks where finished_at is null union select 'default' on conflict do nothing`;

/** All or nothing, into a migrated database. Gives the number of tasks, and of those that will go on by themselves. */
export function restoreBackup(
  backend: Backend,
  path: string,
  options: Restore,
): Promise<{ tasks: number; unfinished: number }> {
  return backend.withDirectClient(async (client) => {
    await checkTarget(client, backend, options);
    const files = await FileRestorer.begin(options.dataDir);
    try {
      await client.query("begin");
      const rows = await RowRestorer.begin(client);
      for await (const [part, lines] of readBackup(path)) {
        if (part.kind === "table") await rows.add(part, lines);
        else if (part.kind !== "end") await files.add(part, lines);
      }
      await rows.finish();
      await adoptKey({ db: kyselyOn((text, values) => client.query(text, values)) }, options);
      if (options.pauseQueues) await client.query(PAUSE_QUEUES);
      await client.query("commit");
      await files.moveIntoPlace();
    } catch (error) {
      await client.query("rollback");
      throw error;
    } finally {
      await files.discard();
    }
    const counts =
      "select count(*)::int as tasks, count(*) filter (where status in ('queued', 'running', 'waiting'))::int as unfinished from tasks";
    return (await client.query(counts)).rows[0];
  });
}

async function checkTarget(
  client: pg.ClientBase,
  { location }: Backend,
  { dataDir, overwrite }: Restore,
): Promise<void> {
  if ((await client.query(OTHER_PROCESSES)).rows.length > 0)
    throw new StartupError(`Other taskherd processes are using ${location}. Stop them first.`);
  if (overwrite) return;
  const refuse = (what: string): StartupError =>
    new StartupError(`${what}. Restore somewhere else, or add --overwrite to replace it all.`);
  if ((await client.query("select from users limit 1")).rows.length > 0)
    throw refuse(`The database at ${location} already has data`);
  for (const folder of FOLDERS.map((name) => join(dataDir, name))) {
    if ((await readdir(folder).catch(() => [])).length > 0) throw refuse(`${folder} already has files`);
  }
}
