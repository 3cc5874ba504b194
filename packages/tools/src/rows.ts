import type { JsonObject } from "@taskherd/contract/json";
import type { Tx } from "@taskherd/core/core";
import { DatabaseUnavailable, isDeadlock } from "@taskherd/core/db/errors";
import { type Action, type ActionContext, type ActionDefinition, action } from "@taskherd/engine/actions/action";
import type { z } from "zod";

interface Loan {
  tx: Tx;
  /** A failure of the transaction, which is no business of the model's. */
  trouble?: unknown;
}

const loans = new WeakMap<ActionContext, Loan>();

type RowsDefinition<Schema extends z.ZodType> = Omit<
  ActionDefinition<Schema, unknown, JsonObject, JsonObject>,
  "handler" | "builtin"
> & {
  handler(tx: Tx, args: z.output<Schema>, ctx: ActionContext): Promise<unknown>;
};

/** A tool that writes taskherd's own rows. They commit with its result, and an error result undoes them. */
export function rowsAction<Schema extends z.ZodType>(definition: RowsDefinition<Schema>): Action {
  return action({
    ...definition,
    builtin: "rows",
    async handler(args, ctx) {
      const loan = loans.get(ctx);
      if (!loan) throw new Error(`${definition.name} needs a database, which this run lacks.`);
      return definition.handler(loan.tx, args, ctx).catch((error) => {
        if (error instanceof DatabaseUnavailable || isDeadlock(error)) loan.trouble = error;
        throw error;
      });
    },
  });
}

export async function lendTransaction<T>(ctx: ActionContext, tx: Tx, call: () => Promise<T>): Promise<T> {
  const loan: Loan = { tx };
  loans.set(ctx, loan);
  const result = await call();
  if (loan.trouble) throw loan.trouble;
  return result;
}
