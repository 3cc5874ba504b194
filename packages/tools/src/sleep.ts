import { databaseNow } from "@taskherd/core/clock";
import { failure, reply, suspend } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { rowsAction } from "./rows.ts";

const MAX_DAYS = 30;
const MAX_MS = MAX_DAYS * 86_400_000;

export const sleepTool = rowsAction({
  name: "sleep",
  description: "Sleep for a while, at no cost, as between polls. Give either seconds or until.",
  schema: z.object({ seconds: z.number().positive().optional(), until: z.string().optional().describe("ISO 8601") }),
  offeredIn: "tasks",
  async handler(tx, { seconds, until }, { resumed }) {
    const now = await databaseNow(tx);
    if (resumed) return reply(`Awake. It is now ${now}.`);
    if ((seconds === undefined) === (until === undefined)) return failure("Give either seconds or until.");
    const { DateTime } = await import("luxon");
    const zone = tx.config.settings.timezone;
    const ms = seconds
      ? seconds * 1000
      : DateTime.fromISO(String(until).trim().replace(" ", "T"), { zone }).toMillis() - Date.parse(now);
    if (Number.isNaN(ms)) return failure(`until: "${until}" is no ISO 8601 time, such as ${now}.`);
    if (ms <= 0) return failure(`until: that time has passed. It is now ${now}.`);
    if (ms > MAX_MS) return failure(`A sleep lasts ${MAX_DAYS} days at most.`);
    return suspend({
      kind: "time",
      until: new Date(Date.parse(now) + Math.ceil(ms)).toISOString(),
      detail: "the end of its sleep",
    });
  },
});
