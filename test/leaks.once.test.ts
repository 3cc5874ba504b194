import { once } from "node:events";
import { createServer } from "node:http";
import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { call, calls, startStack, until } from "#harness";
import { operationsOf } from "#harness/routes";
import { member } from "#harness/users";

const NAMES = ["envKey", "provider", "brave", "bot", "mcpHeader", "mcpEnv", "skill", "named", "encryption"];
const MARKERS = Object.fromEntries(NAMES.map((name) => [name, `marker-${name}-5f1c9a7e3b`]));
const BOT_TOKEN = `123456:${MARKERS.bot}`;
const SKILL = "---\nname: crm\ndescription: Looks up customers.\n---\nRun the script.";
const WORKFLOW = (url) => `
name: lookup
nodes:
  - name: fetch
    uses: http.get
    with: { url: "${url}/crm?key={{ secrets.CRM_TOKEN }}", headers: { authorization: "Bearer {{ secrets.CRM_TOKEN }}" } }
`;

/** Stands in for every outside service, and refuses each request by quoting it, credentials and all. */
async function quotingServer(stack) {
  const heard = [];
  const server = createServer((request, response) => {
    const message = `Refused ${request.url} ${Object.values(request.headers).join(" ")}`;
    heard.push(message);
    const body = { ok: false, error_code: 401, description: message, error: { message } };
    request.resume();
    response.writeHead(401, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stack.defer(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, heard };
}

async function dumpOf(stack) {
  const tables = await stack.sql(`select format('%I.%I', schemaname, tablename) as name from pg_tables
    where schemaname not in ('pg_catalog', 'information_schema')`);
  const rows = [];
  for (const { name } of tables) rows.push(await stack.sql(`select t::text from ${name} t`));
  return JSON.stringify(rows);
}

/** Every command that Redis gets from now on, since a job's keys are gone once it has run. */
async function watchRedis(stack) {
  const commands = [];
  if (!stack.redis) return commands;
  const monitor = await new Redis(stack.redis.url, { lazyConnect: true }).monitor();
  stack.defer(() => monitor.disconnect());
  monitor.on("monitor", (_time, args) => commands.push(args.join(" ")));
  return commands;
}

test("secrets that are used, and quoted back by their services, turn up nowhere else", async () => {
  const env = { LOG_LEVEL: "trace", OPENAI_API_KEY: MARKERS.envKey, TASKHERD_ENCRYPTION_KEY: MARKERS.encryption };
  const stack = await startStack({ env, expectedErrors: /Telegram|MCP/i });
  const outside = await quotingServer(stack);
  const { url } = outside;
  const redis = await watchRedis(stack);
  const processes = await stack.spawnAll({ env: { TASKHERD_ALLOW_HOSTS: outside.host, TASKHERD_TELEGRAM_URL: url } });
  const answers = [];
  const send = async (method, path, body?, headers?) => {
    const answer = await stack.request(method, `/v1${path}`, body, headers);
    answers.push(answer.body);
    expect(answer.status, JSON.stringify(answer.body)).toBeLessThan(300);
    return answer.body;
  };
  const run = async (input) => {
    const { id } = await send("POST", "/tasks", { ...input, webhook_url: `${url}/hook` });
    const task = await stack.client.tasks.wait(id, { onPause: () => ({ approve: true }) });
    answers.push(task, await stack.events(id));
    return task;
  };

  await send("POST", "/providers", {
    id: "saved",
    protocol: "openai-chat",
    base_url: url,
    api_key: MARKERS.provider,
    default_model: "m",
  });
  await send("PUT", "/secrets/CRM_TOKEN", { value: MARKERS.named });
  const skill = await send("POST", "/skills", { content: SKILL });
  await send("PATCH", `/skills/${skill.id}`, { env: { CRM_KEY: MARKERS.skill } });
  const complaining = ["-e", "console.error('bad token', process.env.TOKEN); process.exit(1)"];
  await send("PATCH", "/settings", {
    builtinTools: {
      webSearch: { provider: "brave", braveSearchApiKey: MARKERS.brave, braveUrl: url, duckduckgoUrl: url },
    },
    stt: { enabled: true, provider: "openai", providerId: "saved" },
    telegram: { enabled: true, botToken: BOT_TOKEN },
    mcpServers: {
      remote: { url: `${url}/mcp`, headers: { authorization: `Bearer ${MARKERS.mcpHeader}` } },
      local: { command: process.execPath, args: complaining, env: { TOKEN: MARKERS.mcpEnv } },
    },
  });
  await stack.client.workspace.write("note.mp3", "audio");

  stack.model.script = [
    calls(
      call("read_file", { path: `${skill.location}/SKILL.md` }),
      call("shell", { command: "env" }),
      call("web_search", { query: "weather" }),
      call("transcribe_audio", { path: "note.mp3" }),
    ),
    ({ results }) => results.join("\n"),
  ];
  const tour = await run({ prompt: "use every secret" });
  expect(tour.result).toContain("CRM_KEY=[secret CRM_KEY]");
  expect(JSON.stringify(await run({ workflow: WORKFLOW(url) }))).toContain("[secret CRM_TOKEN]");
  expect((await run({ prompt: "hello", model: "saved" })).error.message).toContain("Refused");
  expect((await send("POST", "/providers/saved/test", {})).error).toContain("Refused");
  stack.model.script = { status: 401, body: { error: { message: `Incorrect API key ${MARKERS.envKey}` } } };
  expect((await run({ prompt: "hello" })).error.message).toContain("Incorrect API key");
  for (const name of ["provider", "brave", "bot", "mcpHeader", "named"])
    await until(() => outside.heard.some((request) => request.includes(MARKERS[name])));
  await until(() => processes.at(-1).output.includes("bad token"));

  const ada = await member(stack, "ada");
  const { token } = await stack.client.tasks.createToken(tour.id);
  await send("GET", `/tasks/${tour.id}?token=${token}`, undefined, { authorization: "" });
  const { secret: webhookSecret } = await stack.client.webhookSecret();
  const lists = (await operationsOf(stack)).filter(
    (name) => /^GET [^{]*$/.test(name) && !/\/(events|webhook-secret)$/.test(name),
  );
  for (const name of lists) answers.push((await stack.request("GET", name.slice("GET ".length))).body);
  const dump = await dumpOf(stack);
  await Promise.all(processes.map((each) => each.kill("SIGTERM")));

  const places = {
    log: processes.map(({ output }) => output).join("\n"),
    prompts: JSON.stringify(stack.model.requests.map(({ body }) => body)),
    answers: JSON.stringify(answers),
    dump,
    ...(stack.redis && { redis: redis.join("\n") }),
  };
  const secrets = { ...MARKERS, adminKey: stack.key, memberKey: ada.key, token, webhookSecret };
  expect(places.dump).toContain("use every secret");
  if (stack.redis) expect(redis.length).toBeGreaterThan(0);
  const leaks = Object.entries(places).flatMap(([place, text]) =>
    Object.entries(secrets).flatMap(([name, secret]) => {
      const at = text.indexOf(secret);
      return at < 0 ? [] : [`${name} in ${place}: ${text.slice(Math.max(at - 300, 0), at + 40)}`];
    }),
  );
  expect(leaks).toEqual([]);
});
