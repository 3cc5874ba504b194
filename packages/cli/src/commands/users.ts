import type { Client } from "@taskherd/contract/client";
import type { ApiKey, KeyInput, Role, User, UserLimits } from "@taskherd/contract/users";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import type { Columns } from "../terminal/table.ts";
import { relative } from "../terminal/text.ts";
import { defined, number, withExamples } from "./options.ts";
import { confirm, type ListFlags, listCommand, showChange, showFields, showList, withForce } from "./show.ts";

type Limit = number | "none";
interface UserFlags {
  name?: string;
  role?: Role;
  maxRunning?: Limit;
  maxCostPerDay?: Limit;
  maxCostPerMonth?: Limit;
}

const USER_COLUMNS: Columns<User> = {
  ID: (user) => user.id,
  ROLE: (user) => user.role,
  "EXTERNAL ID": (user) => user.external_id,
  CREATED: (user) => relative(user.created_at),
  NAME: (user) => user.name,
};

const KEY_COLUMNS: Columns<ApiKey> = {
  ID: (key) => key.id,
  SCOPE: (key) => key.scope,
  CREATED: (key) => relative(key.created_at),
  NAME: (key) => key.name,
};

const limit = (value: string): Limit => (value.toLowerCase() === "none" ? "none" : number(value));

const withUserFields = (command: Command): Command =>
  command
    .option("--role <admin|member>", "the role (default: member)")
    .option("--max-running <number|none>", "the most tasks that run at once", limit)
    .option("--max-cost-per-day <usd|none>", "the most to spend in a day", limit)
    .option("--max-cost-per-month <usd|none>", "the most to spend in a month", limit);

function limitsFrom(flags: UserFlags): UserLimits {
  const read = (given: Limit | undefined): number | null | undefined => (given === "none" ? null : given);
  return defined({
    max_running: read(flags.maxRunning),
    max_cost_usd_per_day: read(flags.maxCostPerDay),
    max_cost_usd_per_month: read(flags.maxCostPerMonth),
  });
}

/** By id or by name. Without either, the caller. */
async function findUser(client: Client, given: string | undefined): Promise<User> {
  if (given === undefined) return client.me();
  if (/^[\da-f-]{36}$/i.test(given)) return client.users.get(given);
  const found: User[] = [];
  for await (const user of client.users.list({ limit: 500 })) if (user.name === given) found.push(user);
  if (found.length > 1)
    throw new UsageError(`Several users are named "${given}". Give the id: ${found.map(({ id }) => id).join(", ")}`);
  if (!found[0]) throw new UsageError(`No user is named "${given}". See: taskherd users list`);
  return found[0];
}

export function userCommands(program: Command): void {
  const users = program.command("users").description("manage users and their limits (admin)");
  withExamples(users, "users create support --max-cost-per-day 20", "users update support --max-running 5");

  listCommand(users, "list users").action((flags: ListFlags) =>
    showList(connect().users.list, flags, USER_COLUMNS, "No users."),
  );

  users
    .command("get [user]")
    .description("show a user, by id or name (default: you)")
    .action(async (given: string | undefined) => showFields(await findUser(connect(), given)));

  withUserFields(users.command("create <name>").description("add a user")).action(
    async (name: string, flags: UserFlags) => {
      const user = await connect().users.create({ name, role: flags.role, limits: limitsFrom(flags) });
      showChange(user, `Added the ${user.role} "${user.name}". Next: taskherd keys create ${user.id}`, user.id);
    },
  );

  withUserFields(
    users.command("update <user>").description("change a user").option("--name <name>", "a new name"),
  ).action(async (given: string, flags: UserFlags) => {
    const client = connect();
    const { id, limits } = await findUser(client, given);
    const { name, role } = flags;
    showFields(await client.users.update(id, { name, role, limits: { ...limits, ...limitsFrom(flags) } }));
  });
}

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
