import { sql } from "kysely";
import type { Chore } from "../chore.ts";
import { type Tx, transact } from "../core.ts";
import { NOW, statement } from "../db/sql.ts";
import { letThrough } from "../tasks/gates.ts";
import { lockTraffic } from "./traffic.ts";
import { hasLimits, type ProviderLimits, roomAtGate, spacingMs } from "./turns.ts";

const GATE = "provider:";
const TICK_MS = 200;
const MAX_WOKEN = 1000;

export const gateOfProvider = (id: string): string => GATE + id;

const PACED = `select gate, user_id from tasks where gate like '${GATE}%'`;
// Hops along the index, so that it reads one row for each user however many of their tasks wait.
const LINES = statement<{ gate: string; users: string[] }>(
  "provider_lines",
  `with recursive lines as (
    (${PACED} order by gate, user_id limit 1) union all
    select next.* from lines l, lateral (${PACED} and (gate, user_id) > (l.gate, l.user_id) order by gate, user_id limit 1) next
  ) select gate, json_agg(user_id) as users from lines group by gate`,
);

/** Wakes the tasks that wait for a provider as fast as it can take them: users in turn, each by priority and age. */
export const openProviderGates: Chore = {
  name: "open-provider-gates",
  everyMs: 2000,
  async run(core) {
    const lines = await core.run(LINES, []);
    for (const { gate, users } of lines) await transact(core, (tx) => wakeSome(tx, gate, users));
    return lines.length > 0 || core.config.providers.some(hasLimits) ? TICK_MS : undefined;
  },
};

async function wakeSome(tx: Tx, gate: string, users: string[]): Promise<void> {
  const id = gate.slice(GATE.length);
  const { pace, ...traffic } = await lockTraffic(tx, id);
  // Another worker has just woken some, who are still on their way.
  if (Math.abs(pace.since_wake_ms) < TICK_MS / 2) return;
  // Not from the config: this worker's environment may lack the provider.
  const saved = await tx.db.selectFrom("providers").select("fields").where("handle", "=", id).executeTakeFirst();
  const limits = (saved?.fields ?? {}) as ProviderLimits;
  const backlogMs = Math.max(traffic.backlogMs, pace.woken_ms);
  const room = Math.min(MAX_WOKEN, roomAtGate(limits, { ...traffic, backlogMs }));
  if (room === 0) return;

  const { rows } = await sql<{ id: string; user_id: string }>`
    select id, user_id from unnest(${users}::uuid[]) as line(owner), lateral (
      select id, user_id, priority from tasks where user_id = owner and gate = ${gate} order by priority desc, id limit ${room}
    ) first order by row_number() over (partition by user_id order by priority desc, id), random() limit ${room}`.execute(
    tx.db,
  );
  const woken = await letThrough(tx, gate, rows);
  const busyMs = backlogMs + woken.length * spacingMs(limits);
  await tx.db
    .updateTable("provider_paces")
    .set({ woken_at: NOW, woken_until: new Date(Date.parse(pace.now) + busyMs).toISOString() })
    .where("provider", "=", id)
    .execute();
}
