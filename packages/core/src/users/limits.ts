import type { UserLimits } from "@taskherd/contract/users";
import type { Core } from "../core.ts";

export function limitsOf(core: Core, userId: string): Promise<UserLimits> {
  return core.config.cached(core, `limits ${userId}`, async () => {
    const columns = ["max_running", "max_cost_usd_per_day", "max_cost_usd_per_month"] as const;
    return (await core.db.selectFrom("users").select(columns).where("id", "=", userId).executeTakeFirst()) ?? {};
  });
}
