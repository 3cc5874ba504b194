import { createWriteStream } from "node:fs";
import { mkdir, open, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { StoredFile } from "@taskherd/contract/chat";
import { LIMITS } from "@taskherd/contract/limits";
import { storable } from "@taskherd/engine/storable";
import { sql } from "kysely";
import mime from "mime";
import type { Chore } from "../chore.ts";
import { type Core, transact } from "../core.ts";
import type { FileRow } from "../db/schema/chat.ts";
import { asId, fromNow, newId } from "../db/sql.ts";
import { invalid, notFound, tooLarge } from "../errors.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { ignoring } from "../workspace/folder.ts";

const DAY_MS = 86_400_000;
const EXPIRY_PAGE = 200;

export interface FileToKeep {
  /** In the owner's workspace. */
  path: string;
  name?: string;
  caption?: string;
  /** The task or turn that sends it. */
  taskId?: string;
  /** The same id on a second try overwrites the first try's copy. */
  id?: string;
}

const locationOf = ({ workspaces }: Core, { id, user_id }: Pick<FileRow, "id" | "user_id">): string =>
  join(workspaces.dataDir, "files", user_id, id);

function viewOf({ id, name, mime_type, size, caption }: FileRow): StoredFile {
  const kind = mime_type.startsWith("image/") ? "image" : "file";
  return { id, name, mime_type, size, kind, url_path: `/v1/files/${id}`, caption: caption ?? undefined };
}

/** Stores a copy, so that the file stays as it was sent whatever happens to the workspace. */
export async function keepFile(core: Core, owner: Owner, file: FileToKeep): Promise<StoredFile> {
  const { path, id = newId(), taskId: task_id } = file;
  const name = basename(file.name?.trim() ?? "") || basename(path);
  const location = locationOf(core, { id, user_id: owner.id });
  const { stream, size } = await core.workspaces.stream(owner.id, path);
  try {
    if (size === 0) throw invalid(`"${path}" is empty.`);
    if (size > LIMITS.fileBytes) throw tooLarge(`"${path}" has ${size} bytes, over the limit of ${LIMITS.fileBytes}.`);
    await mkdir(dirname(location), { recursive: true, mode: 0o700 });
    await pipeline(stream, createWriteStream(location, { mode: 0o600, flush: true }));
  } finally {
    stream.destroy();
  }
  const mime_type = mime.getType(name) ?? mime.getType(path) ?? "application/octet-stream";
  const row = storable({ id, user_id: owner.id, task_id, name, mime_type, size, caption: file.caption });
  return viewOf(await core.db.insertInto("files").values(row).returningAll().executeTakeFirstOrThrow());
}

/** The caller reads `stream` to its end or destroys it. */
export async function openFile(core: Core, owner: Owner, id: string): Promise<StoredFile & { stream: Readable }> {
  const files = core.db.selectFrom("files").selectAll().where(ownedBy(owner));
  const row = await files.where("id", "=", asId(id)).executeTakeFirst();
  if (!row) throw notFound(`There is no file "${id}".`);
  const handle = await open(locationOf(core, row)).catch(ignoring("ENOENT"));
  if (!handle) throw notFound(`"${row.name}" is not in this data folder. The API and the workers must share one.`);
  return { ...viewOf(row), stream: handle.createReadStream() };
}

/** With those of its subtasks, which report only through it. */
export async function filesSentBy(core: Core, task: { id: string; user_id: string }): Promise<StoredFile[]> {
  const { rows } = await sql<FileRow>`
    with recursive family as (
      select ${task.id}::uuid as id union all select t.id from tasks t join family f on t.parent_id = f.id
    )
    select * from files where task_id = any(array(select id from family)) and user_id = ${task.user_id}
    order by created_at`.execute(core.planned);
  return rows.map(viewOf);
}

export const expireFiles: Chore = {
  name: "expire-files",
  everyMs: 600_000,
  async run(core) {
    const days = core.config.settings.uploads.retentionDays;
    if (days === 0) return null;
    return transact(core, async (tx) => {
      const old = tx.db
        .selectFrom("files")
        .select("id")
        .where("created_at", "<", fromNow(-days * DAY_MS));
      const page = old.limit(EXPIRY_PAGE).forUpdate().skipLocked();
      const rows = await tx.db.deleteFrom("files").where("id", "in", page).returning(["id", "user_id"]).execute();
      // Before the commit, so that a crash leaves no bytes that no row names.
      await Promise.all(rows.map((row) => rm(locationOf(tx, row), { force: true })));
      return rows.length > 0 ? 0 : null;
    });
  },
};
