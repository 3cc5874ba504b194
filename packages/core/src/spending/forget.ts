import { sql } from "kysely";
import type { Chore } from "../chore.ts";

/** Drops the totals of past periods and of deleted tasks. The ledger and budgets stay. */
export const forgetAccounts: Chore = {
  name: "forget-accounts",
  everyMs: 6 * 3_600_000,
  async run({ db }) {
    await sql`
      delete from accounts where case kind
        when 'budget' then false
        when 'task' then not exists (select from tasks where id = key::uuid or parent_id = key::uuid)
        else key::date < taskherd_now() - interval '2 months' end`.execute(db);
  },
};
