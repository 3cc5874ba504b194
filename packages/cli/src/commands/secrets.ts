import type { Secret } from "@taskherd/contract/users";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { readText } from "../read.ts";
import { ask, canAsk } from "../terminal/ask.ts";
import type { Columns } from "../terminal/table.ts";
import { relative } from "../terminal/text.ts";
import { withExamples } from "./options.ts";
import { confirm, plainList, showChange, withForce } from "./show.ts";

const COLUMNS: Columns<Secret> = { NAME: (secret) => secret.name, CHANGED: (secret) => relative(secret.updated_at) };

/** From a hidden prompt or from stdin, since arguments show in the list of processes and in the shell's history. */
export async function readSecret(name: string): Promise<string> {
  if (process.stdin.isTTY && !canAsk()) throw new UsageError(`Pipe the value of ${name} to stdin.`);
  const value = canAsk()
    ? await ask(`Value of ${name}: `, { hidden: true })
    : (await readText("-")).replace(/\r?\n$/, "");
  if (!value) throw new UsageError(`No value was given for ${name}. Type it when asked, or pipe it to stdin.`);
  return value;
}

export function secretCommands(program: Command): void {
  const secrets = program.command("secrets").description("keep values that tools may use and models never see");
  withExamples(secrets, "secrets set GITHUB_TOKEN", "secrets set GITHUB_TOKEN < token.txt");

  plainList(
    secrets,
    "list the names of your secrets",
    (client) => client.secrets.list,
    COLUMNS,
    "No secrets yet. Add one: taskherd secrets set NAME",
  );

  secrets
    .command("set <NAME>")
    .description("store a value, typed at a hidden prompt or piped to stdin")
    .action(async (name: string) =>
      showChange(await connect().secrets.set(name, await readSecret(name)), `${name} is stored.`),
    );

  withForce(secrets.command("delete <NAME>").description("remove a secret")).action(
    async (name: string, flags: { force?: true }) => {
      await confirm(`Delete the secret ${name}?`, flags);
      await connect().secrets.delete(name);
      showChange({ name, deleted: true }, `${name} is deleted.`);
    },
  );
}
