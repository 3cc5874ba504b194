import { sql } from "kysely";
import type { Core } from "../core.ts";
import { EVERYONE } from "../db/hints.ts";
import { fromNow, isAny, msUntil } from "../db/sql.ts";

export const MODEL_PAUSED = "model.paused";

/** Has every worker hold back its calls to `provider:model`. Providers count each model's requests apart. */
export async function pauseModel(core: Core, model: string, ms: number): Promise<void> {
  await core.db
    .insertInto("model_pauses")
    .values({ model, until: fromNow(ms) })
    .onConflict((clash) =>
      clash.column("model").doUpdateSet({ until: sql`greatest(model_pauses.until, excluded.until)` }),
    )
    .execute();
  core.hints.send(EVERYONE, { type: MODEL_PAUSED, model });
}

/** For each model, the milliseconds that its pause still lasts. */
export async function readPauses({ db }: Core, models: string[]): Promise<number[]> {
  const pauses = db.selectFrom("model_pauses").select(["model", msUntil(sql`until`).as("ms")]);
  const rows = await pauses.where(isAny("model", [...new Set(models)])).execute();
  return models.map((model) => Math.max(0, rows.find((row) => row.model === model)?.ms ?? 0));
}

/** A provider with a new key, address or rate owes nothing to the old one. */
export async function forgetDelays({ db }: Core, provider: string): Promise<void> {
  await db
    .deleteFrom("model_pauses")
    .where(sql<boolean>`starts_with(model, ${`${provider}:`})`)
    .execute();
  await db
    .updateTable("provider_paces")
    .set({ free_at: sql`least(free_at, ${fromNow(1000)})`, woken_until: fromNow(0) })
    .where("provider", "=", provider)
    .execute();
}
