import { secretsOf } from "@taskherd/core/users/secrets";
import { expect, test } from "vitest";
import { call, latch, startApp, startStack } from "#harness";

const BRAVE = "brave-0123456789-key";
const brave = (braveSearchApiKey) => ({ builtinTools: { webSearch: { braveSearchApiKey } } });

test("an update merges deeply, keeps masked secrets and refuses what it does not know", async () => {
  const stack = await startStack({ env: { TZ: "Europe/Berlin" } });
  const { core } = await stack.launch(stack.setup === "embedded" ? "start" : "api");
  const { settings } = stack.client;

  await Promise.all([
    settings.update({ ...brave(` ${BRAVE}\r\n`), telegram: { botToken: "12345678" } }),
    settings.update({ tasks: { loopDetection: { maxConsecutiveFailures: 7 } } }),
    settings.update({ tasks: { loopDetection: { method: "smart" } }, timezone: "Asia/Tokyo" }),
  ]);
  const shown = await settings.get();
  expect(shown.tasks.loopDetection).toMatchObject({ enabled: true, maxConsecutiveFailures: 7, method: "smart" });
  expect([shown.builtinTools.webSearch.braveSearchApiKey, shown.telegram.botToken]).toEqual([
    "brav••••-key",
    "••••••••",
  ]);
  expect((await settings.update({ timezone: null })).timezone).toBe("Europe/Berlin");
  const { sources, environment } = await settings.sources();
  expect(sources).toMatchObject({ timezone: "environment", "tasks.loopDetection.method": "saved" });
  expect(environment).toContainEqual({ name: "TASKHERD_CONCURRENCY", value: "100", source: "default" });
  expect(await settings.update(shown)).toEqual(shown);
  expect(core.config.settings).toMatchObject({ ...brave(BRAVE), telegram: { botToken: "12345678" } });

  const refusals = [
    [{ tasks: { retentionDay: 1 } }, 'Did you mean "retentionDays"'],
    [{ tasks: { retentionDay: null } }, 'Did you mean "retentionDays"'],
    [{ language: "de", tasks: { maxDurationMinutes: 0 } }, "tasks.maxDurationMinutes"],
    [{ timezone: "Mars/Olympus" }, "IANA"],
    [{ tasks: [] }, "tasks"],
    [{ tasks: { defaultProvider: "opnai:gpt" } }, "tasks.defaultProvider"],
    [{ chat: { tools: ["web_fech"] } }, 'Did you mean "web_fetch"'],
    [{ mcpServers: { docs: { approval: true } } }, "expected {url"],
    [{ mcpServers: { "my docs": { command: "docs" } } }, "1 to 32 letters"],
    [brave("brav••••-old"), "mask"],
  ];
  for (const [patch, message] of refusals) {
    const { status, body } = await stack.request("PATCH", "/v1/settings", patch);
    expect([status, body.error?.message]).toEqual([400, expect.stringContaining(message)]);
  }
  await stack.sql(`update config set settings = settings || '{"fromANewerRelease": true}'`);
  expect(await settings.get()).toEqual(shown);

  if (stack.setup === "embedded") return;
  await settings.update({ mcpServers: { docs: { command: "docs-server", env: { TOKEN: "secret" } } } });
  const remote = { url: "https://docs.example.com/mcp", headers: { Authorization: "Bearer 0123456789" } };
  const { mcpServers } = await settings.update({ mcpServers: { docs: remote } });
  expect(mcpServers).toEqual({ docs: { ...remote, headers: { Authorization: "Bear••••6789" } } });
  await settings.update({ mcpServers });
  expect(core.config.settings.mcpServers).toEqual({ docs: remote });
  expect((await settings.update({ mcpServers: { docs: null } })).mcpServers).toEqual({});
});

test("a toggle reaches a running task at its next model call, and a call to the tool is refused", async () => {
  const switchedOff = latch();
  const fetchPage = async ({ prompt }) => switchedOff.opened.then(() => call("web_fetch", { url: prompt }));
  const stack = await startStack({ script: [fetchPage, "done"] });
  await stack.spawnAll();
  const { id } = await stack.client.tasks.create({ prompt: `${stack.url}/healthz` });
  const before = await stack.model.request(0);
  await stack.client.settings.update({ builtinTools: { webFetch: { enabled: false } }, language: "Swahili" });
  switchedOff.open();
  await stack.client.tasks.wait(id);
  const after = await stack.model.request(1);
  expect(before.system).toContain("- **web_fetch**");
  expect(after.system).not.toContain("- **web_fetch**");
  expect(after.system).toContain("Swahili");
  expect(after.tools).toEqual(before.tools.filter((name) => name !== "web_fetch"));
  expect(after.results[0]).toBe("web_fetch is not available now.");
});

test("a wrong encryption key refuses to start, and the previous one rotates every secret", async () => {
  const stack = await startApp();
  const { client, env } = stack;
  await client.settings.update(brave(BRAVE));
  await client.secrets.set("CRM_TOKEN", "pässword\n🔑");
  await client.providers.create({
    id: "saved",
    protocol: "openai-chat",
    base_url: stack.model.url,
    api_key: "sk-saved",
  });
  const webhookSecret = await client.webhookSecret();
  const secrets = async () => secretsOf(stack.core, (await client.me()).id);
  await stack.launched[0].stop();

  const fresh = { TASKHERD_ENCRYPTION_KEY: "a long new passphrase" };
  await expect(stack.launch("start", { env: fresh })).rejects.toThrow("TASKHERD_ENCRYPTION_KEY_PREVIOUS");
  const both = { ...fresh, TASKHERD_ENCRYPTION_KEY_PREVIOUS: env.TASKHERD_ENCRYPTION_KEY.toUpperCase() };
  await (await stack.launch("start", { env: both })).stop();
  await expect(stack.launch("start")).rejects.toThrow("encryption key");
  const { core } = await stack.launch("start", { env: fresh });
  expect(core.config.settings).toMatchObject(brave(BRAVE));
  expect(await secrets()).toEqual({ CRM_TOKEN: "pässword\n🔑" });
  expect(core.config.providers.at(-1).api_key).toBe("sk-saved");
  expect(await client.webhookSecret()).toEqual(webhookSecret);

  const sealed = core.cipher.seal("text");
  expect(core.cipher.seal("text")).not.toBe(sealed);
  expect(() => core.cipher.open(sealed.replace(/.(?=.{3}$)/, (letter) => (letter === "A" ? "B" : "A")))).toThrow(
    "authenticate",
  );
});

test("a lookup does not take another's miss, which may be older than the row", async () => {
  const { core } = await startApp();
  const miss = latch();
  const early = core.config.cached(core, "row", () => miss.opened);
  const late = core.config.cached(core, "row", async () => "found");
  miss.open(undefined);
  expect(await Promise.all([early, late])).toEqual([undefined, "found"]);
});
