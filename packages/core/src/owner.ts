import { type RawBuilder, sql } from "kysely";

/** Whose rows a use case works on. */
export interface Owner {
  id: string;
  /** An admin's explicit request for everyone's rows. New rows still belong to `id`. */
  all?: true;
  /** The person behind a request. Absent when a model is asking. */
  caller?: { id: string; admin: boolean };
}

export const ownedBy = (owner: Owner, column = "user_id"): RawBuilder<boolean> =>
  owner.all ? sql`true` : sql`${sql.ref(column)} = ${owner.id}`;

export const owns = (owner: Owner, row: { user_id: string }): boolean => owner.all === true || row.user_id === owner.id;
