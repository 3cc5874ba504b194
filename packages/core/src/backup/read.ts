import { open } from "node:fs/promises";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { messageOf } from "@taskherd/engine/errors";
import { MIGRATION_NAMES } from "../db/migrate.ts";
import { StartupError } from "../errors.ts";
import { FORMAT, type Header, type Part } from "./format.ts";

const BATCH_CHARACTERS = 1_000_000;

/** Each part once with no lines, and then again with each batch of its lines. Throws unless the whole file is sound. */
export async function* readBackup(path: string): AsyncGenerator<[Part, string[]]> {
  let part: Part | undefined;
  let batch: string[] = [];
  let size = 0;
  for await (const line of linesOf(path)) {
    const beginsPart = line.startsWith("{");
    if (part && batch.length > 0 && (beginsPart || size > BATCH_CHARACTERS)) {
      yield [part, batch];
      [batch, size] = [[], 0];
    }
    if (beginsPart) {
      part = JSON.parse(line) as Part;
      yield [part, []];
    } else {
      batch.push(line);
      size += line.length;
    }
  }
  if (part?.kind !== "end") throw damaged(path, "it is cut short");
}

const damaged = (path: string, why: string): StartupError =>
  new StartupError(`${path} is not a whole taskherd backup: ${why}.`);

async function* linesOf(path: string): AsyncGenerator<string> {
  const input = pipeline((await open(path)).createReadStream(), createGunzip(), () => {});
  let isFirst = true;
  try {
    for await (const line of createInterface({ input })) {
      if (isFirst) checkHeader(path, JSON.parse(line));
      else yield line;
      isFirst = false;
    }
  } catch (error) {
    throw error instanceof StartupError ? error : damaged(path, messageOf(error));
  } finally {
    input.destroy();
  }
}

function checkHeader(path: string, { format, version, migrations }: Header): void {
  if (!version || !migrations) throw damaged(path, "it begins with something else");
  if (format !== FORMAT || migrations.some((name) => !MIGRATION_NAMES.includes(name)))
    throw new StartupError(`${path} was made by taskherd ${version}, which is newer than this one. Upgrade first.`);
}
