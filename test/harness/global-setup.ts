import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync } from "node:fs";
import { resolve } from "node:path";
import { startPostgres } from "./servers.ts";

/** Real processes run the bundle, so it must be as new as the source. */
function bundleOnce() {
  if (process.env.TASKHERD_TEST_BUNDLED) return;
  mkdirSync("services/web/dist", { recursive: true });
  execFileSync("node_modules/.bin/tsdown", { stdio: "pipe" });
  process.env.TASKHERD_TEST_BUNDLED = "1";
}

/** An empty database takes seconds to make, and no time to copy. */
async function embeddedTemplate() {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  const folder = resolve(`node_modules/.cache/embedded-${dependencies["@electric-sql/pglite"]}`);
  if (existsSync(folder)) return folder;
  const { openEmbedded } = await import("@taskherd/core/db/embedded");
  mkdirSync("node_modules/.cache", { recursive: true });
  const draft = mkdtempSync(folder);
  await (await openEmbedded(draft)).close();
  renameSync(draft, folder);
  return folder;
}

export default async function setUp(project) {
  const setup = project.name;
  bundleOnce();
  if (setup === "embedded") return project.provide("stack", { setup, embeddedTemplate: await embeddedTemplate() });
  const postgres = await startPostgres();
  project.provide("stack", { setup, sharedPostgres: postgres.url });
  return postgres.stop;
}
