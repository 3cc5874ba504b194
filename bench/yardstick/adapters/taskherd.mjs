// taskherd, from the built checkout in PRODUCT_DIR.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { SYSTEM_PROMPT } from "../agent/workload.mjs";
import { startPostgres, startRedis } from "../driver/databases.mjs";
import { retry } from "../driver/stack.mjs";

const ACTIONS = join(import.meta.dirname, "../systems/taskherd/actions.mjs");

export default {
  async start(stack) {
    const product = resolve(process.env.PRODUCT_DIR ?? ".");
    const bin = join(product, JSON.parse(readFileSync(join(product, "package.json"), "utf8")).bin.taskherd);
    const setup = process.env.TASKHERD_SETUP ?? "redis";
    const postgres = setup !== "embedded" && (await startPostgres(stack));
    const redis = setup === "redis" && (await startRedis(stack));
    const [port, key] = [await stack.port(), randomBytes(32).toString("hex")];
    const env = {
      ...(postgres && { DATABASE_URL: postgres.url }),
      ...(redis && { REDIS_URL: redis.url }),
      PORT: port,
      OPENAI_BASE_URL: stack.modelUrl,
      OPENAI_API_KEY: "unused",
      TASKHERD_MODEL: "openai:bench",
      TASKHERD_ADMIN_KEY: key,
      TASKHERD_ENCRYPTION_KEY: randomBytes(32).toString("hex"),
      TASKHERD_DATA_DIR: join(stack.dir, "taskherd"),
      TASKHERD_CONCURRENCY: stack.concurrency * (postgres ? 1 : stack.workerCount),
    };
    const launch = (role, command, ready) =>
      stack.spawn(role, process.execPath, [bin, command, "--actions-file", ACTIONS], { env, ready });

    await launch("front", postgres ? "api" : "start", port);
    for (let index = 0; postgres && index < stack.workerCount; index++)
      await launch("worker", "worker", /worker ready/);
    const url = `http://127.0.0.1:${port}`;
    await retry(async () => {
      if (!(await fetch(`${url}/readyz`)).ok) throw new Error("taskherd is not ready");
    });
    return { url, headers: { authorization: `Bearer ${key}` }, storage: postgres ? postgres.storage : undefined };
  },
  // The shared system prompt stands in for taskherd's own, which is shorter when only one tool is offered.
  submit: async (http, prompt) =>
    (await http("POST", "/v1/tasks", { prompt, instructions: SYSTEM_PROMPT, tools: ["echo"] })).id,
  poll: (http, id) => http("GET", `/v1/tasks/${id}`),
};
