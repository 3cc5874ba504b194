import type { Client } from "@taskherd/contract/client";
import type { Role, User, UserLimits } from "@taskherd/contract/users";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import type { Columns } from "../terminal/table.ts";
import { relative } from "../terminal/text.ts";
import { defined, number, withExamples } from "./options.ts";
import { plainList, showChange, showFields } from "./show.ts";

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
export async function findUser(client: Client, given: string | undefined): Promise<User> {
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

  plainList(users, "list users", (client) => client.users.list, USER_COLUMNS, "No users.");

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
