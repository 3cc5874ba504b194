import { join } from "node:path";
import { writeBackup } from "@taskherd/core/backup/write";
import { newId } from "@taskherd/core/db/sql";
import { z } from "zod";
import type { App, Services } from "../types.ts";

const response = { 201: z.object({ path: z.string().describe("In the server's data folder") }) };

export function backupRoutes(app: App, { core }: Services): void {
  app.post("/v1/backups", { config: { access: "admin" }, schema: { response } }, async (_request, reply) => {
    const path = `${newId()}.backup`;
    await writeBackup(core.database.backend, core.options, join(core.options.dataDir, path));
    return reply.code(201).send({ path });
  });
}
