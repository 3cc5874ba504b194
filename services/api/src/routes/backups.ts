import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeBackup } from "@taskherd/core/backup/write";
import type { Created } from "@taskherd/core/db/idempotency";
import { newId } from "@taskherd/core/db/sql";
import { v5 } from "uuid";
import { z } from "zod";
import { idempotencyKeyOf, sendCreated } from "../http.ts";
import type { App, Services } from "../types.ts";

const backup = z.object({ path: z.string().describe("In the server's data folder") });
const response = { 200: backup, 201: backup };

export function backupRoutes(app: App, { core }: Services): void {
  const underWay = new Map<string, Promise<void>>();

  async function writeOnce(path: string): Promise<Created<{ path: string }>> {
    const file = join(core.options.dataDir, path);
    const created = !underWay.has(path) && !existsSync(file);
    if (created)
      underWay.set(
        path,
        writeBackup(core.database.backend, core.options, file).finally(() => underWay.delete(path)),
      );
    await underWay.get(path);
    return { value: { path }, created };
  }

  app.post("/v1/backups", { config: { access: "admin" }, schema: { response } }, async (request, reply) => {
    // A backup has no row, so its name is what remembers the key.
    const key = idempotencyKeyOf(request);
    return sendCreated(reply, await writeOnce(`${key === undefined ? newId() : v5(key, request.owner.id)}.backup`));
  });
}
