import { startPostgres, startRedis } from "../driver/databases.mjs";

export default {
  async start(stack) {
    const postgres = await startPostgres(stack);
    const redis = await startRedis(stack);
    const env = { DATABASE_URL: postgres.url, REDIS_URL: redis.url, POOL_SIZE: process.env.POOL_SIZE ?? 20 };
    const url = await stack.front("bullmq/front.mjs", env);
    await stack.workers("bullmq/plain-worker.mjs", env);
    return { url, storage: postgres.storage };
  },
};
