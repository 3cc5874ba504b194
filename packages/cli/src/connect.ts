import { existsSync, readFileSync } from "node:fs";
import { type Client, createClient } from "@taskherd/contract/client";
import { NoServer, UsageError } from "./exit.ts";
import { globals } from "./globals.ts";
import { addressFile, DEFAULT_PORT, dataFolder, keyFiles } from "./local.ts";

export const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

const textOf = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, "utf8").trim() : undefined);

function givenUrl(): string | undefined {
  const url = variable("TASKHERD_URL");
  if (url === undefined || (/^https?:\/\//i.test(url) && URL.canParse(url))) return url;
  throw new UsageError(`TASKHERD_URL: expected a URL such as http://127.0.0.1:${DEFAULT_PORT}`);
}

const originOf = (url: string): string => new URL(url).origin.replace("//localhost:", "//127.0.0.1:");

/** A client of the server that the environment names, else of the local one, if there is any sign of one. */
export function findServer(): Client | undefined {
  const dataDir = dataFolder(variable("TASKHERD_DATA_DIR"));
  const started = textOf(addressFile(dataDir));
  const local = started || `http://127.0.0.1:${variable("PORT") ?? DEFAULT_PORT}`;
  if (!started && !URL.canParse(local)) throw new UsageError("PORT: expected a whole number up to 65535");
  const given = givenUrl();
  const url = given ?? local;
  // The admin's key goes to no other server than its own.
  const isLocal = !given || originOf(given) === originOf(local);
  const adminKey = (): string | undefined =>
    variable("TASKHERD_ADMIN_KEY") ?? (started && textOf(keyFiles(dataDir).admin));
  const apiKey = variable("TASKHERD_API_KEY") ?? (isLocal ? adminKey() : undefined);
  if (apiKey && !/^[!-~]+$/.test(apiKey)) throw new UsageError("TASKHERD_API_KEY: use ASCII characters and no spaces");
  return given || started || apiKey ? createClient({ url, apiKey, user: globals.user, retries: 2 }) : undefined;
}

export function connect(): Client {
  const client = findServer();
  if (!client) throw new NoServer("No local server is running.");
  return client;
}
