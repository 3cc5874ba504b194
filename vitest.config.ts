import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { noSkips } from "./test/harness/no-skips.ts";
import { PROGRAMS } from "./test/harness/servers.ts";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const testsNamed = (...endings: string[]) =>
  endings.map((ending) => `{packages,services,examples,test}/**/*${ending}.test.ts`);
const exclude = ["**/node_modules/**"];

// *.db.test.ts runs on all three set-ups, *.fleet.test.ts on the two with a server, *.once.test.ts on the fullest there is.
const SETUPS = [
  { name: "embedded", endings: [".db"], lacks: undefined },
  { name: "postgres", endings: [".db", ".fleet"], lacks: !PROGRAMS.initdb && "Postgres (initdb)" },
  {
    name: "redis",
    endings: [".db", ".fleet"],
    lacks: !(PROGRAMS.initdb && PROGRAMS.redis) && "Postgres (initdb) and redis-server",
  },
];
const available = SETUPS.filter(({ lacks }) => !lacks);
available.at(-1).endings.push(".once");

for (const { name, lacks } of SETUPS.filter((setup) => setup.lacks)) {
  if (process.env.TASKHERD_TEST_ALL) throw new Error(`The ${name} set-up needs ${lacks}.`);
  process.once("exit", () => console.warn(`Skipped: every test on the ${name} set-up, which needs ${lacks}.`));
}

export default defineConfig({
  resolve: {
    alias: [
      { find: /^taskherd$/, replacement: path("packages/cli/src/index.ts") },
      { find: /^taskherd\/testing$/, replacement: path("packages/cli/src/testing.ts") },
      { find: /^#harness$/, replacement: path("test/harness/index.ts") },
      { find: /^#harness\/(.*)$/, replacement: path("test/harness/$1.ts") },
    ],
  },
  test: {
    // Only to end a hang: on a busy machine, a test that starts several processes takes a minute.
    testTimeout: 180_000,
    hookTimeout: 90_000,
    maxWorkers: "100%",
    reporters: ["default", noSkips],
    projects: [
      {
        extends: true,
        test: { name: "unit", include: testsNamed(""), exclude: [...exclude, ...testsNamed(".db", ".fleet", ".once")] },
      },
      ...available.map(({ name, endings }) => ({
        extends: true as const,
        test: { name, include: testsNamed(...endings), exclude, globalSetup: "test/harness/global-setup.ts" },
      })),
    ],
  },
});
