import type { Backend } from "@taskherd/core/db/backend";
import { newId } from "@taskherd/core/db/sql";
import { openBackend } from "@taskherd/core/open";
import type { Environment } from "../serve/environment.ts";

/** Opens the database that the environment names, and starts nothing on it. */
export async function withBackend<T>(env: Environment, work: (backend: Backend) => Promise<T>): Promise<T> {
  const location = {
    dataDir: env.TASKHERD_DATA_DIR,
    databaseUrl: env.DATABASE_URL,
    directUrl: env.DATABASE_DIRECT_URL,
  };
  const backend = await openBackend({ ...location, poolSize: 1 }, `taskherd-tool ${newId()}`);
  return work(backend).finally(() => backend.close());
}
