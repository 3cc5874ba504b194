// To prepare a git package, npm runs a second `npm install` in a temporary clone. Under `--global` that one is global too:
// it moves aside the folder that the first is still filling, and leaves a link to the clone, which is about to be deleted.
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

const noteIn = (clone) => join(clone, ".global-folder");

/** In that second install, puts the folder back. Tells whether this is the second install. */
export function restoreGlobalFolder(clone) {
  const { _PACOTE_NO_PREPARE_: isInner, npm_config_global_prefix: prefix } = process.env;
  if (!isInner || !prefix) return false;
  const packages = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules");
  const folder = join(packages, "taskherd");
  if (!existsSync(folder) || realpathSync(folder) !== realpathSync(clone)) return false;
  const aside = readdirSync(packages).find((name) => /^\.taskherd-\w{8}$/.test(name));
  if (!aside) return false;
  rmSync(folder);
  renameSync(join(packages, aside), folder);
  writeFileSync(noteIn(clone), folder);
  return true;
}

/** Files that were unpacked while the folder was aside are lost, so the clone's dependencies replace them all. */
export function refillGlobalFolder(clone, npm) {
  if (!existsSync(noteIn(clone))) return;
  const modules = join(readFileSync(noteIn(clone), "utf8"), "node_modules");
  npm("prune", "--omit=dev", "--ignore-scripts", "--no-save", "--no-audit", "--no-fund", "--loglevel=error");
  rmSync(join(clone, "node_modules/@taskherd"), { recursive: true, force: true });
  rmSync(modules, { recursive: true, force: true });
  cpSync(join(clone, "node_modules"), modules, { recursive: true, verbatimSymlinks: true });
}
