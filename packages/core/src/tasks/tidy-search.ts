import { sql } from "kysely";
import type { Chore } from "../chore.ts";
import { foldTallies } from "./tallies.ts";

/** Does the part of counting and indexing that writers leave undone. */
export const tidyTaskSearch: Chore = {
  name: "tidy-task-search",
  everyMs: 5000,
  async run(core) {
    await foldTallies(core);
    await sql`select gin_clean_pending_list(oid) from pg_class
      where oid = 'task_words'::regclass and pg_has_role(relowner, 'usage')`.execute(core.db);
  },
};
