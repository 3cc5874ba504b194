// The workers' side effects: lines in a file, which no database fault can take back.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { action, context } from "taskherd";
import { z } from "zod";

const schema = z.object({ label: z.string(), ms: z.number() });

const logged =
  (name) =>
  async ({ label, ms }, { taskId }) => {
    const log = (event) => {
      const line = { event, name, task: taskId, label, pid: process.pid, at: Date.now() };
      appendFileSync(process.env.CHAOS_LOG, `${JSON.stringify(line)}\n`);
    };
    log("start");
    await sleep(ms);
    log("end");
    return `did ${label}`;
  };

export const charge = action({ name: "charge", description: "Takes money.", schema, handler: logged("charge") });
export const look = action({ name: "look", description: "Reads.", schema, idempotent: true, handler: logged("look") });

export const counter = context({
  type: "counter",
  schema: z.object({}),
  create: () => ({ count: 0 }),
  actions: [
    action({
      name: "count",
      description: "Gives the next number.",
      schema: z.object({}),
      idempotent: true,
      handler: (_, { memory }) => `number ${++memory.count}`,
    }),
  ],
});
