// Submits tasks, waits for their results, and checks them against the model's counters.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { now } from "./clock.mjs";

const CONNECTIONS = 64;
const FAILURE_CHECK_MS = 30_000;

const DEFAULT_API = {
  submit: async (http, prompt) => (await http("POST", "/tasks", { prompt })).id,
  poll: (http, id) => http("GET", `/tasks/${id}`),
};

function jsonClient(pool, headers) {
  return async (method, path, payload) => {
    const { statusCode, body } = await pool.request({
      method,
      path,
      headers: payload ? { "content-type": "application/json", ...headers } : headers,
      body: payload && JSON.stringify(payload),
    });
    if (statusCode >= 300) throw new Error(`${method} ${path} answered ${statusCode}: ${await body.text()}`);
    return body.json();
  };
}

export async function connectLoad(adapter, system, modelUrl) {
  const api = { ...DEFAULT_API, ...adapter };
  const pools = [0, 1].map(() => new Pool(system.url, { connections: CONNECTIONS }));
  const [submitHttp, pollHttp] = pools.map((pool) => jsonClient(pool, system.headers));
  const stepsByNonce = new Map();
  const awaitingFinal = new Map();

  const [finals] = await once(get(new URL("/finals", modelUrl)), "response");
  createInterface({ input: finals })
    .on("line", (nonce) => awaitingFinal.get(nonce)?.())
    .on("error", () => {}); // the stream is cut when the run ends

  // Polling starts when the model has sent its final answer, so a slow system is not also polled more.
  async function runTask({ steps, delay = 0 }) {
    const nonce = randomBytes(8).toString("hex");
    const final = Promise.withResolvers();
    stepsByNonce.set(nonce, steps);
    awaitingFinal.set(nonce, () => final.resolve(true));

    const submittedAt = now();
    const id = await api.submit(submitHttp, `bench steps=${steps} delay=${delay} nonce=${nonce}`);
    for (let pause = 5; ; ) {
      if (await Promise.race([final.promise, sleep(FAILURE_CHECK_MS, false, { ref: false })])) {
        await sleep(pause);
        pause = Math.min(3 * pause, 200);
      }
      const { status, result } = await api.poll(pollHttp, id);
      if (status === "completed" && result === `done ${nonce}`) return { nonce, submittedAt };
      if (status === "completed" || status === "failed")
        throw new Error(`task ${id} ${status} with ${JSON.stringify(result)}`);
    }
  }

  /** Runs `tasks` tasks, `inFlight` at a time; returns the seconds from first submit to last result. */
  async function runMany({ tasks, inFlight = tasks, ...task }) {
    let left = tasks;
    const lane = async () => {
      while (left-- > 0) await runTask(task);
    };
    const startedAt = now();
    await Promise.all(Array.from({ length: Math.min(tasks, inFlight) }, lane));
    return (now() - startedAt) / 1000;
  }

  const modelStats = async () => (await fetch(new URL("/stats", modelUrl))).json();

  /** Throws unless the model saw every step of every task, streamed and with an intact history. */
  async function verify() {
    const { tasks, calls, duplicates, unstreamed, rejected, lastRejection } = await modelStats();
    if (rejected) throw new Error(`the model rejected ${rejected} requests: ${lastRejection}`);
    if (unstreamed) throw new Error(`${unstreamed} model calls were not streamed`);
    for (const [nonce, steps] of stepsByNonce) {
      if (tasks[nonce]?.callsPerStep.filter(Boolean).length !== steps + 1)
        throw new Error(`task ${nonce} skipped a step`);
    }
    return { verifiedTasks: stepsByNonce.size, modelCalls: calls, duplicates };
  }

  function close() {
    finals.destroy();
    return Promise.all(pools.map((pool) => pool.destroy()));
  }

  return { runTask, runMany, modelStats, verify, close };
}
