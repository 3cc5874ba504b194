import type { ApiKey, KeyInput } from "@taskherd/contract/users";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import type { Columns } from "../terminal/table.ts";
import { relative } from "../terminal/text.ts";
import { withExamples } from "./options.ts";
import { confirm, type ListFlags, listCommand, showChange, showList, withForce } from "./show.ts";
import { findUser } from "./users.ts";

const KEY_COLUMNS: Columns<ApiKey> = {
  ID: (key) => key.id,
  SCOPE: (key) => key.scope,
  CREATED: (key) => relative(key.created_at),
  NAME: (key) => key.name,
};

export function keyCommands(program: Command): void {
  const keys = program.command("keys").description("manage API keys (admin)");
  withExamples(keys, "keys create support --scope read", "keys list support");

  listCommand(keys, "list a user's keys (default: yours)", "list [user]").action(
    async (given: string | undefined, flags: ListFlags) => {
      const client = connect();
      const { id } = await findUser(client, given);
      await showList(
        (page) => client.keys.list(id, page),
        flags,
        KEY_COLUMNS,
        `No keys. Make one: taskherd keys create ${id}`,
      );
    },
  );

  keys
    .command("create [user]")
    .description("make a key, and print it this once")
    .option("--scope <full|read|metrics>", "what it may do (default: full)")
    .option("--name <name>", "what it is for")
    .action(async (given: string | undefined, flags: KeyInput) => {
      const client = connect();
      const { id, name } = await findUser(client, given);
      const key = await client.keys.create(id, flags);
      showChange(
        key,
        `That is a ${key.scope} key of "${name}", with the id ${key.id}. It is not shown again.`,
        key.key,
      );
    });

  withForce(keys.command("revoke <id> [user]").description("revoke a key of a user (default: you)")).action(
    async (id: string, given: string | undefined, flags: { force?: true }) => {
      const client = connect();
      const user = await findUser(client, given);
      await confirm(`Revoke the key ${id} of "${user.name}"?`, flags);
      await client.keys.revoke(user.id, id);
      showChange({ id, revoked: true }, "The key is revoked.");
    },
  );
}
