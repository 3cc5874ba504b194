import { constants, createWriteStream } from "node:fs";
import { lstat, open, readdir, readlink, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import pg from "pg";
import type { Backend } from "../db/backend.ts";
import { appliedMigrations, MIGRATION_NAMES } from "../db/migrate.ts";
import { newId } from "../db/sql.ts";
import { StartupError } from "../errors.ts";
import { FOLDERS, FORMAT, type Header, type Part, tablesIn } from "./format.ts";

const ROWS_PER_FETCH = 200;

// Some line readers also break at these two.
const lineOf = (json: string): string => `${json.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
const line = (value: Header | Part): string => lineOf(JSON.stringify(value));

/** One snapshot of the database, and then the files, so that every file a row names is there. */
export async function writeBackup(
  backend: Backend,
  { dataDir, version }: { dataDir: string; version: string },
  path: string,
): Promise<void> {
  // Not named by the process id, which repeats in a container: this appends, and a killed backup leaves its draft.
  const draft = `${path}.${newId()}.partial`;
  const append = (lines: AsyncIterable<string>): Promise<void> =>
    pipeline(lines, createGzip({ level: 1 }), createWriteStream(draft, { flags: "a", mode: 0o600, flush: true }));
  try {
    await backend.withDirectClient(async (client) => {
      const migrations = await appliedMigrations(client);
      if (migrations.some((name) => !MIGRATION_NAMES.includes(name)))
        throw new StartupError("A newer taskherd has migrated this database. Take the backup with that one.");
      if (migrations.length === 0) throw new StartupError(`There is no taskherd data at ${backend.location}.`);
      await client.query("begin isolation level repeatable read read only; set local enable_seqscan = on");
      await append(databaseLines(client, { format: FORMAT, version, migrations })).finally(() =>
        client.query("rollback"),
      );
    });
    await append(folderLines(dataDir));
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

async function* databaseLines(client: pg.ClientBase, header: Header): AsyncGenerator<string> {
  yield line(header);
  for (const table of await tablesIn(client)) {
    const columns = table.columns.map(({ name }) => name);
    yield line({ kind: "table", name: table.name, columns });
    const values = columns.map((name) => `${pg.escapeIdentifier(name)}::text`);
    await client.query(
      `declare dump cursor for select to_json(array[${values}])::text as json from ${pg.escapeIdentifier(table.name)}`,
    );
    for (;;) {
      const { rows } = await client.query(`fetch ${ROWS_PER_FETCH} from dump`);
      if (rows.length === 0) break;
      yield rows.map(({ json }) => lineOf(json)).join("");
    }
    await client.query("close dump");
  }
}

async function* folderLines(dataDir: string): AsyncGenerator<string> {
  for (const folder of FOLDERS) yield* entryLines(dataDir, folder);
  yield line({ kind: "end" });
}

async function* entryLines(dataDir: string, path: string): AsyncGenerator<string> {
  const full = join(dataDir, path);
  try {
    const stats = await lstat(full);
    const mode = stats.mode & 0o777;
    if (stats.isSymbolicLink() && !FOLDERS.includes(path))
      yield line({ kind: "link", path, target: await readlink(full) });
    else if (stats.isFile()) {
      const file = await open(full, constants.O_RDONLY | constants.O_NOFOLLOW);
      yield line({ kind: "file", path, mode });
      for await (const bytes of file.createReadStream({ end: Math.max(0, stats.size - 1) }))
        yield `"${bytes.toString("base64")}"\n`;
    } else if (stats.isDirectory() || FOLDERS.includes(path)) {
      const names = await readdir(full);
      yield line({ kind: "folder", path, mode });
      for (const name of names) yield* entryLines(dataDir, join(path, name));
    }
  } catch (error) {
    // Tasks go on, and may remove a file that was just listed.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}
