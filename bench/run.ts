// npm run bench -- [names…] [--scale 0.1] [--setup postgres]. Each benchmark prints lines of "label: value".
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const ALL = [
  "workloads",
  "recovery",
  "idle",
  "scaling",
  "backlog",
  "growth",
  "search",
  "schedules",
  "provider-limits",
  "workflows",
  "classify",
  "tools",
  "commands",
  "dashboard",
  "soak",
];
const given = process.argv.slice(2);
const firstFlag = given.findIndex((word) => word.startsWith("--"));
const names = given.splice(0, firstFlag < 0 ? given.length : firstFlag);
const unknown = names.find((name) => !ALL.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". There are: ${ALL.join(", ")}`);

const row = (...cells: string[]): void =>
  console.log(`| ${cells[0].padEnd(15)} | ${cells[1].padEnd(72)} | ${cells[2]} |`);
row("Benchmark", "Measure", "Result");
row("-".repeat(15), "-".repeat(72), "------");
for (const name of names.length > 0 ? names : ALL) {
  const file = fileURLToPath(new URL(`./${name}.ts`, import.meta.url));
  const child = spawn(process.execPath, [...process.execArgv, file, ...given], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  createInterface({ input: child.stdout }).on("line", (line) => {
    const [label, ...value] = line.split(": ");
    row(name, label, value.join(": "));
  });
  const [code] = await once(child, "close");
  if (code !== 0) {
    row(name, "Failed", `exit code ${code}`);
    process.exitCode = 1;
  }
}
