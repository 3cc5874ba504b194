import type { Settings } from "@taskherd/contract/settings";
import { maskOf } from "../encryption/mask.ts";
import { mapTexts, type Path } from "./tree.ts";

const SECRET = /^(builtinTools\.webSearch\.braveSearchApiKey$|telegram\.botToken$|mcpServers\.[^.]+\.(headers|env)\.)/;

/** Reads show a mask of it. */
export const isSecret = (path: Path): boolean => SECRET.test(path.join("."));

/** An MCP server's URL and arguments are shown to admins, but often hold a token too. */
export const isSealed = (path: Path): boolean => isSecret(path) || path[0] === "mcpServers";

export const masked = (settings: Settings): Settings =>
  mapTexts(settings, (text, path) => (isSecret(path) ? maskOf(text) : text));
