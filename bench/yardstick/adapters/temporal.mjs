// Temporal's development server (one process on SQLite), which is NOT how Temporal is run in production.
// Besides the ports given here it opens a few internal ones on loopback, chosen by the kernel.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const DYNAMIC_CONFIG = {
  "frontend.enableServerVersionCheck": false,
  "system.enableActivityEagerExecution": true,
};

export default {
  async start(stack) {
    const port = await stack.port();
    const file = join(stack.dir, "temporal.db");
    const args = [
      ["server", "start-dev", "--headless", "--log-level", "error", "--ip", "127.0.0.1", "--port", port],
      ["--http-port", await stack.port(), "--metrics-port", await stack.port()],
      ["--db-filename", file, "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"],
      ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => ["--dynamic-config-value", `${key}=${value}`]),
    ].flat();
    await stack.spawn("temporal", process.env.TEMPORAL_BIN ?? "temporal", args, {
      env: { TEMPORAL_VERSION_CHECK_DISABLED: 1 },
      ready: /Server: /,
    });
    const env = { TEMPORAL_ADDRESS: `127.0.0.1:${port}` };
    await stack.workers("temporal/worker.mjs", env);

    function storage() {
      using db = new DatabaseSync(file, { readOnly: true });
      return { ...db.prepare("SELECT COALESCE(SUM(LENGTH(data)), 0) AS history FROM history_node").get() };
    }
    return { url: await stack.front("temporal/front.mjs", env), storage };
  },
};
