// Runs the Dockerfile's steps in a clean folder, with no container engine, and then a task on what they leave.
// The step that installs system packages is left out.
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

const source = resolve("../..");
const root = mkdtempSync(join(tmpdir(), "taskherd-image-"));
const ignored = readFileSync(join(source, ".dockerignore"), "utf8")
  .trim()
  .split("\n")
  .map((line) => basename(line));
const { PATH, HOME } = process.env;
const npmSettings = Object.entries(process.env).filter(([name]) =>
  /^npm_config_(registry|cache)$|_proxy$|_CA_CERTS$/i.test(name),
);
let folder;

const STEPS = {
  WORKDIR(path) {
    folder = join(root, path);
    mkdirSync(folder);
  },
  COPY(...words) {
    const [from, to] = words.slice(-2);
    const isFromStage = words[0].startsWith("--from=");
    const filter = (path) => isFromStage || !ignored.includes(basename(path));
    cpSync(join(isFromStage ? root : source, from), join(folder, to), {
      recursive: true,
      verbatimSymlinks: true,
      filter,
    });
  },
  RUN(...words) {
    const env = { PATH, HOME, ...Object.fromEntries(npmSettings) };
    if (words[0] !== "apt-get") execFileSync("sh", ["-c", words.join(" ")], { cwd: folder, env, stdio: "inherit" });
  },
};

try {
  for (const line of readFileSync("../Dockerfile", "utf8").replaceAll("\\\n", "").split("\n")) {
    const [instruction, ...words] = line.split(/\s+/);
    STEPS[instruction]?.(...words);
  }
  rmSync(join(root, "build"), { recursive: true });
  const result = execFileSync(join(folder, "dist/bin.js"), ["run", "Show me around", "--answer", "yes"], {
    cwd: folder,
    env: { PATH, NODE_ENV: "production", TASKHERD_DATA_DIR: join(root, "data") },
    encoding: "utf8",
  });
  assert.match(result, /script/);
  console.log("What the Dockerfile builds runs a task.");
} finally {
  rmSync(root, { recursive: true, force: true });
}
