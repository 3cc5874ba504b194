// Installs and builds whatever is missing or out of date. It uses only what comes with Node.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { sep } from "node:path";
import { fileURLToPath } from "node:url";
import { refillGlobalFolder, restoreGlobalFolder } from "./global-from-git.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const stamp = `${root}node_modules/.taskherd-installed`;
const wanted = createHash("sha256")
  .update(readFileSync(`${root}package-lock.json`))
  .digest("hex");

const { npm_lifecycle_event: event, npm_command: command, npm_config_global: isGlobal, INIT_CWD: caller } = process.env;
const isPackaging = event === "prepare";
if (isPackaging && restoreGlobalFolder(root)) process.exit();
// npm runs `prepare` before it packs, links or installs from git, but also after a plain install in the checkout.
if (isPackaging && ["ci", "install"].includes(command) && !isGlobal && `${caller}${sep}`.startsWith(root))
  process.exit();

function npm(...args) {
  // The options of an outer `npm install --global` or `npm pack --dry-run` are inherited.
  const inherited = { npm_config_global: "false", npm_config_location: "project", npm_config_dry_run: "false" };
  const { status } = spawnSync("npm", args, {
    cwd: root,
    env: { ...process.env, ...inherited, TURBO_TELEMETRY_DISABLED: "1" },
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status !== 0) process.exit(status ?? 1);
}

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  console.error("Installing dependencies…");
  npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error");
  writeFileSync(stamp, wanted);
}
// A build from the cache leaves the files of earlier ones in place.
if (isPackaging) rmSync(`${root}dist`, { recursive: true, force: true });
npm("run", "--silent", isPackaging ? "build" : "build:code");
if (isPackaging) refillGlobalFolder(root, npm);
