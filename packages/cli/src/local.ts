import { homedir } from "node:os";
import { join, resolve } from "node:path";

export const DEFAULT_PORT = 7373;

export const dataFolder = (path = "~/.taskherd"): string => resolve(path.replace(/^~(?=$|\/)/, homedir()));

export const keyFiles = (dataDir: string): { admin: string; encryption: string } => ({
  admin: join(dataDir, "admin.key"),
  encryption: join(dataDir, "encryption.key"),
});

/** Where a running `taskherd start` leaves its address. */
export const addressFile = (dataDir: string): string => join(dataDir, "server.url");
