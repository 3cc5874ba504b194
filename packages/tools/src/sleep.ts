import { databaseNow } from "@taskherd/core/clock";
import { readTime } from "@taskherd/core/schedules/times";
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
    if (!seconds === !until) return failure("Give either seconds or until.");
    const ms = until ? readTime("until", until, tx.config.settings.timezone) - Date.parse(now) : Number(seconds) * 1000;
    if (ms <= 0) return failure(`until: that time has passed. It is now ${now}.`);
    if (ms > MAX_MS) return failure(`A sleep lasts ${MAX_DAYS} days at most.`);
    return suspend({
      kind: "time",
      until: new Date(Date.parse(now) + Math.ceil(ms)).toISOString(),
      detail: "the end of its sleep",
    });
  },
});
