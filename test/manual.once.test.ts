import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { marked } from "marked";
import { expect, test } from "vitest";
import { startStack } from "#harness";
import { Child, findProgram } from "#harness/servers";
import { BIN } from "#harness/stack";
import { MockTelegram } from "#harness/telegram";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const GUIDES = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CONTRIBUTING.md", ...GUIDES.map((name) => `docs/${name}`)];

/** A block is left out only if each of its lines begins with one of these. */
const NOT_RUN = [
  // They build or install the checkout, or run for minutes.
  "npm start",
  "npm test",
  "npm pack",
  "npm install",
  "npm run bench",
  "npm run chaos",
  "npx tsx bench/",
  // They need root, a container engine or a cluster.
  "apt install",
  "node infra/make-env.mjs",
  "docker compose",
  "kubectl",
];
/** With taskherd, all that a block finds on its PATH. So one that needs more, and is not listed above, fails. */
const PROGRAMS = ["curl", "jq", "cat"];
/** The reader's own model servers, for which the scripted model stands in. A block may name no other address. */
const MODEL_SERVERS = /http:\/\/127\.0\.0\.1:(8000|11434)/g;
const STARTS_SERVER = /^(\w+=\S+ )*taskherd start.*$/;
const ACCOUNT = 4711;

/** What a page takes for granted, and what its commands must print. */
const SCENES = {
  "docs/getting-started.md": {
    env: Object.fromEntries(
      ["DATABASE_URL", "REDIS_URL", "OPENAI_BASE_URL", "OPENAI_API_KEY", "TASKHERD_MODEL"].map((name) => [
        name,
        undefined,
      ]),
    ),
    prints: /got back: Sort my inbox.*"status": "paused".*got back: Sort my inbox.*got back: Tomorrow.*next_run_at/s,
  },
  "docs/chat.md": { prints: /^done\n.*"role": "assistant".*"role": "user"/s },
  "docs/skills.md": { prints: /"name":"weather"/ },
  "docs/spending.md": { prints: /"key":"reports","max_cost_usd":50/ },
  "docs/telegram.md": {
    env: { ACCOUNT_ID: String(ACCOUNT) },
    async prepare(stack) {
      const telegram = await MockTelegram.start(stack);
      stack.env.BOT_TOKEN = telegram.token;
      telegram.say(ACCOUNT, "Hello");
    },
    // The reader waits for the bot's answer.
    afterFirstBlock: `until [[ $(api /telegram/accounts) == *pending* ]]; do :; done`,
    prints: /"status":"approved"/,
  },
  "docs/users.md": { prints: /report\.csv/ },
  "docs/workflows.md": { prints: /triage.yaml is valid.*The export is empty/s },
};

function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

const isListed = (block) => block.split("\n").every((line) => NOT_RUN.some((start) => line.startsWith(start)));
const blocksOf = (page) =>
  tokensOf(page, "code")
    .filter(({ lang, text }) => /^(sh|bash|shell|console)$/.test(lang) && !isListed(text))
    .map(({ text }) => text);
const HELPER = blocksOf("docs/getting-started.md").find((block) => block.includes("api() {"));

/** A home folder with the examples, and with each block of the page whose first line is a comment that names a file. */
function furnish(stack, page) {
  cpSync(join(ROOT, "examples"), join(stack.folder, "examples"), { recursive: true });
  for (const { text } of tokensOf(page, "code")) {
    const name = /^(?:#|\/\/) (\w+\.\w+)\n/.exec(text)?.[1];
    if (name) stack.file(name, text);
  }
  const bin = join(stack.folder, "bin");
  mkdirSync(bin);
  for (const name of PROGRAMS) symlinkSync(findProgram(name), join(bin, name));
  const shim = `#!/bin/sh\nPATH=$FULL_PATH exec "$NODE" "$BIN" "$@"\n`;
  writeFileSync(join(bin, "taskherd"), shim, { mode: 0o755 });
  Object.assign(stack.env, { PATH: bin, FULL_PATH: process.env.PATH, NODE: process.execPath, BIN });
}

function bash(stack, blocks) {
  const script = blocks.join("\n");
  expect(script.replaceAll(MODEL_SERVERS, "")).not.toMatch(/:\/\/|localhost|127\.0\.0\.1/);
  const local = script.replaceAll(MODEL_SERVERS, new URL(stack.model.url).origin);
  const child = new Child(findProgram("bash"), ["--norc", "-eux", "-o", "pipefail", "-c", local], {
    cwd: stack.folder,
    env: stack.env,
  });
  child.process.stdin.end();
  stack.children.push(child);
  stack.defer(() => child.kill());
  return child;
}

async function run(stack, blocks) {
  const child = bash(stack, blocks);
  expect(await child.exited, child.output).toBe(0);
  return child.stdout;
}

const lacksPrograms = !["bash", ...PROGRAMS].every((name) => findProgram(name));

test.skipIf(lacksPrograms).for(PAGES.filter((page) => blocksOf(page).length > 0))(
  "the commands of %s run in order",
  { timeout: 300_000 },
  async (page) => {
    const { env, prepare, afterFirstBlock = "", prints = /^/ } = SCENES[page] ?? {};
    const generated = {
      TASKHERD_DATA_DIR: undefined,
      TASKHERD_ADMIN_KEY: undefined,
      TASKHERD_ENCRYPTION_KEY: undefined,
    };
    // Cost limits need a model whose price is known.
    const stack = await startStack({ env: { ...generated, TASKHERD_MODEL: "openai:gpt-5", ...env } });
    await prepare?.(stack);
    furnish(stack, page);

    // A page that does not start the server expects it to be running.
    const given = blocksOf(page);
    const blocks = given.some((block) => STARTS_SERVER.test(block)) ? given : ["taskherd start", ...given];
    const start = blocks.findIndex((block) => STARTS_SERVER.test(block));
    const [first = "", ...rest] = blocks.slice(start + 1);
    const before = await run(stack, blocks.slice(0, start));
    await bash(stack, [blocks[start].replace("taskherd start", "exec taskherd start")]).waitFor(/Try a task/);
    const after = await run(stack, [HELPER, first, afterFirstBlock, ...rest]);

    expect(before + after).toMatch(prints);
    expect(await run(stack, [HELPER, "api '/tasks?status=failed&user_id=all' | jq -c .data"])).toBe("[]\n");
    expect(await bash(stack, [HELPER, "api /no-such-route | jq ."]).exited, "an HTTP error must fail a block").toBe(22);
  },
);

/** As GitHub makes them. */
const anchorsOf = (page) =>
  tokensOf(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

function resolves(page, href) {
  const [path, anchor] = href.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test("every relative link and anchor resolves", () => {
  const links = PAGES.flatMap((page) => tokensOf(page, "link", "image").map(({ href }) => ({ page, href })));
  const relative = links.filter(({ href }) => !URL.canParse(href));
  expect(relative.length).toBeGreaterThan(PAGES.length);
  expect(relative.filter(({ page, href }) => !resolves(page, href))).toEqual([]);
});
