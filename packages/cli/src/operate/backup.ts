import { existsSync } from "node:fs";
import { copyFile, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { restoreBackup } from "@taskherd/core/backup/restore";
import { writeBackup } from "@taskherd/core/backup/write";
import { FolderInUse } from "@taskherd/core/db/folder-lock";
import { migrate } from "@taskherd/core/db/migrate";
import { StartupError } from "@taskherd/core/errors";
import { version } from "../../../../package.json" with { type: "json" };
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { globals } from "../globals.ts";
import { keyFiles } from "../local.ts";
import { readEnvironment } from "../serve/environment.ts";
import { keyFrom } from "../serve/key-file.ts";
import { print, printJson } from "../terminal/output.ts";
import { count } from "../terminal/text.ts";
import { withBackend } from "./database.ts";

const tell = (value: object, ...lines: (string | false)[]): void =>
  globals.json ? printJson(value) : print(lines.filter(Boolean).join("\n"));

export async function migrateDatabase(): Promise<void> {
  const env = readEnvironment(process.env);
  const applied = await withBackend(env, (backend) => migrate(backend, { withQueueTables: !env.REDIS_URL }));
  tell({ applied }, applied.length > 0 ? `Applied ${applied.join(", ")}.` : "The database is up to date.");
}

export async function backUp(file: string): Promise<void> {
  const env = readEnvironment(process.env);
  const dataDir = env.TASKHERD_DATA_DIR;
  if (!env.DATABASE_URL && !existsSync(join(dataDir, "database")))
    throw new StartupError(`There is no database in ${dataDir}. Set TASKHERD_DATA_DIR or DATABASE_URL.`);
  await withBackend(env, (backend) => writeBackup(backend, { dataDir, version }, file)).catch((error) => {
    if (error instanceof FolderInUse) return askServer(dataDir, file);
    throw error;
  });
  // A generated key exists nowhere else, and the backup's secrets would be lost with it.
  const generated = keyFiles(dataDir).encryption;
  const key_file = !env.TASKHERD_ENCRYPTION_KEY && existsSync(generated) ? `${file}.key` : null;
  if (key_file) await copyFile(generated, key_file);
  tell(
    { file, key_file },
    `Wrote ${file}.`,
    key_file
      ? `A restore needs its encryption key, ${key_file}. Keep that somewhere else.`
      : "A restore needs today's TASKHERD_ENCRYPTION_KEY, which is not in it.",
  );
}

/** Only the process that has the embedded database open can read it. */
async function askServer(dataDir: string, file: string): Promise<void> {
  const written = join(dataDir, (await connect().backUp()).path);
  await copyFile(written, `${file}.partial`).finally(() => rm(written, { force: true }));
  await rename(`${file}.partial`, file);
}

export async function restore(file: string, flags: { overwrite?: boolean; pauseQueues?: boolean }): Promise<void> {
  const env = readEnvironment(process.env);
  if (!existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  const dataDir = env.TASKHERD_DATA_DIR;
  const beside = existsSync(`${file}.key`) ? (await readFile(`${file}.key`, "utf8")).trim() : undefined;
  const keys = {
    encryptionKey: env.TASKHERD_ENCRYPTION_KEY ?? (await keyFrom(keyFiles(dataDir).encryption)),
    previousEncryptionKey: env.TASKHERD_ENCRYPTION_KEY_PREVIOUS ?? beside,
  };
  const { tasks, unfinished } = await withBackend(env, async (backend) => {
    await migrate(backend, { withQueueTables: !env.REDIS_URL });
    return restoreBackup(backend, file, { ...flags, ...keys, dataDir });
  });
  tell(
    { tasks, unfinished },
    `Restored ${file}, with ${count(tasks, "task")}.`,
    unfinished > 0 &&
      `${unfinished} of them go on from the moment of the backup, ${flags.pauseQueues ? "once you resume their queues" : "once a worker starts"}. They do not know what they did after it.`,
  );
}
