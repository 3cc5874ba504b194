import { startPostgres } from "../driver/databases.mjs";

export default {
  async start(stack) {
    const postgres = await startPostgres(stack);
    const env = { DATABASE_URL: postgres.url, POOL_SIZE: process.env.POOL_SIZE ?? 20 };
    // DBOS polls its queues, by default once a second, and the interval sets its dispatch latency.
    await stack.workers("dbos/worker.mjs", { ...env, POLL_MS: process.env.DBOS_POLL_MS ?? 20 });
    return { url: await stack.front("dbos/front.mjs", env), storage: postgres.storage };
  },
};
