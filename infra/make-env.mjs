// Adds to .env, in the current folder, each secret that docker-compose.yml needs and that it still lacks.
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { parseEnv } from "node:util";

const given = existsSync(".env") ? parseEnv(readFileSync(".env", "utf8").trim()) : {};
const missing = ["POSTGRES_PASSWORD", "REDIS_PASSWORD", "TASKHERD_ENCRYPTION_KEY", "TASKHERD_ADMIN_KEY"].filter(
  (name) => !given[name],
);
const lines = missing.map((name) => `${name}=${randomBytes(32).toString("hex")}\n`);
if (missing.length > 0) appendFileSync(".env", `\n${lines.join("")}`, { mode: 0o600 });
console.log(missing.length > 0 ? `Added to .env: ${missing.join(", ")}` : ".env already has every secret.");
