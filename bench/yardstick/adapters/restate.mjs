import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { retry } from "../driver/stack.mjs";

const serverBinary = () =>
  process.env.RESTATE_BIN ??
  createRequire(import.meta.url).resolve(
    `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`,
  );

async function post(url, body) {
  const headers = { "content-type": "application/json", accept: "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

export default {
  async start(stack) {
    const [node, admin, ingress, service] = [
      await stack.port(),
      await stack.port(),
      await stack.port(),
      await stack.port(),
    ];
    const config = join(stack.dir, "restate.toml");
    // The log's fsync stays on, as it is by default.
    writeFileSync(
      config,
      `
      base-dir = ${JSON.stringify(join(stack.dir, "restate"))}
      listen-mode = "tcp"
      bind-ip = "127.0.0.1"
      bind-port = ${node}
      advertised-host = "127.0.0.1"
      disable-telemetry = true
      log-filter = "warn"
      default-num-partitions = ${process.env.RESTATE_PARTITIONS ?? 4}
      [admin]
      bind-address = "127.0.0.1:${admin}"
      disable-web-ui = true
      [ingress]
      bind-address = "127.0.0.1:${ingress}"
      [worker.invoker]
      http2-streams-per-connection-limit = 32 # enough connections to reach every worker
    `,
    );
    await stack.spawn("restate", serverBinary(), ["--no-logo", "--config-file", config], { ready: admin });
    await stack.workers("restate/worker.mjs", { PORT: service, RESTATE_LOGGING: "WARN" });

    const query = async (sql) => (await post(`http://127.0.0.1:${admin}/query`, { query: sql })).rows[0];
    const storage = () => query("SELECT COALESCE(SUM(raw_length), 0) AS journal FROM sys_journal");
    await retry(() => post(`http://127.0.0.1:${admin}/deployments`, { uri: `http://127.0.0.1:${service}` }));
    await retry(storage); // answers once every partition is up
    return { url: await stack.front("restate/front.mjs", { INGRESS_URL: `http://127.0.0.1:${ingress}` }), storage };
  },
};
