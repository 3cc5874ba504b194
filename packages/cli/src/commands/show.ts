import type { Client } from "@taskherd/contract/client";
import type { Page, PageQuery } from "@taskherd/contract/common";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { globals } from "../globals.ts";
import { canAsk, choose } from "../terminal/ask.ts";
import { drained, note, paint, print, printJson } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";
import { inert, toJson } from "../terminal/text.ts";
import { number } from "./options.ts";

const LARGEST_PAGE = 500;

export interface ListFlags {
  limit?: number;
  cursor?: string;
  all?: true;
}

export const listCommand = (parent: Command, description: string, name = "list"): Command =>
  parent
    .command(name)
    .description(description)
    .option("-n, --limit <number>", "how many to show (default: 50, at most 500)", number)
    .option("--cursor <cursor>", "go on from an earlier page")
    .addOption(parent.createOption("--all", "every page; with --json, one item a line").conflicts("limit"));

export async function showList<T>(
  pageAt: (query: Partial<PageQuery>) => Promise<Page<T>>,
  { limit, cursor, all }: ListFlags,
  columns: Columns<T>,
  ifEmpty: string,
): Promise<void> {
  for (let isFirst = true; ; isFirst = false) {
    const page = await pageAt({ limit: all ? LARGEST_PAGE : limit, cursor });
    if (globals.json) for (const value of all ? page.data : [page]) printJson(value);
    else if (page.data.length > 0) print(table(page.data, columns, isFirst));
    else if (isFirst) note(ifEmpty);
    if (!page.next_cursor) return;
    cursor = page.next_cursor;
    if (!all) break;
    await drained();
  }
  if (!globals.json) note(paint("dim", `There are more: add --all, or --cursor ${inert(cursor)}`));
}

/** A `list` command that takes no filter. */
export function plainList<T>(
  parent: Command,
  description: string,
  of: (client: Client) => (query: Partial<PageQuery>) => Promise<Page<T>>,
  columns: Columns<T>,
  ifEmpty: string,
): void {
  listCommand(parent, description).action((flags: ListFlags) => showList(of(connect()), flags, columns, ifEmpty));
}

/** An object's fields, one a line, without the empty ones. */
export function showFields(value: object, fields: object = value): void {
  if (globals.json) return void printJson(value);
  const shown = Object.entries(fields).filter(([, each]) => each !== null && each !== undefined);
  const width = Math.max(...shown.map(([name]) => inert(name).length)) + 2;
  for (const [name, each] of shown) {
    const text = typeof each === "string" ? inert(each.trimEnd()) : toJson(each);
    print(paint("dim", inert(name).padEnd(width), process.stdout) + text.replaceAll("\n", `\n${" ".repeat(width)}`));
  }
}

/** Tells of a change on stderr. Stdout gets the object with --json, else `result`, if there is one for scripts. */
export function showChange(value: object, message: string, result?: string): void {
  if (globals.json) return void printJson(value);
  if (result !== undefined) print(inert(result));
  note(inert(message));
}

export const withForce = (command: Command): Command => command.option("-f, --force", "do not ask first");

export async function confirm(question: string, { force }: { force?: true }): Promise<void> {
  if (force) return;
  if (!canAsk()) throw new UsageError(`${question} Add --force to confirm.`);
  if ((await choose(inert(question), ["yes", "no"])) !== "yes") throw new UsageError("Nothing was changed.");
}
