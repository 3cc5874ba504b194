import type { UserLimits } from "@taskherd/contract/users";
import type { Core } from "../core.ts";

export async function readLimits({ planned }: Core, userId: string): Promise<UserLimits> {
  const columns = ["max_running", "max_cost_usd_per_day", "max_cost_usd_per_month"] as const;
  return (await planned.selectFrom("users").select(columns).where("id", "=", userId).executeTakeFirst()) ?? {};
}

export const limitsOf = (core: Core, userId: string): Promise<UserLimits> =>
  core.config.cached(core, `limits ${userId}`, () => readLimits(core, userId));
