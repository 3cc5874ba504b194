import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { usableSkills } from "@taskherd/core/skills/shelf";
import { expect, test, vi } from "vitest";
import { call, calls, startApp, until } from "#harness";
import { member } from "#harness/users";

const skillText = (name, fields = "") =>
  `---\nname: ${name}\ndescription: About ${name}\n${fields}\n---\nUse {baseDir}.`;
const listed = ({ system }) => [...system.matchAll(/<skill>\n<name>(.*)<\/name>/g)].map(([, name]) => name);
const env = { TASKHERD_SHELL: "host" };

/** The last model request of a task that takes these steps. */
async function run(stack, steps = [], task = {}, client = stack.client) {
  stack.model.script = [...steps, "done"];
  expect(await client.tasks.run({ prompt: "Go", ...task })).toMatchObject({ status: "completed" });
  return stack.model.requests.at(-1);
}

test("an installed skill's variables reach only the shell of a run that loaded or attached it, masked", async () => {
  const stack = await startApp({ env });
  const { skills } = stack.client;
  const content = skillText("pdf", "required_env_vars: [PDF_KEY, MY_TOKEN]").replace("About pdf", "A </skill> & more");
  const input = { content, owner: "Acme", files: { "bin/go.sh": "#!/bin/sh\necho ran" } };
  const install = (body, key?) => stack.request("POST", "/v1/skills", body, key && { "idempotency-key": key });
  const { status, body: pdf } = await install(input, "k");
  expect([status, pdf]).toMatchObject([201, { name: "pdf", owner: "acme", missing_env_vars: ["PDF_KEY", "MY_TOKEN"] }]);
  expect(await install(input, "k")).toMatchObject({ status: 200, body: { id: pdf.id } });
  expect(await install(input)).toMatchObject({ status: 409 });
  for (const files of [{ "../out": "" }, { "/abs": "" }, { a: "", "a/b": "" }, { "SKILL.md": "" }])
    expect(await install({ content: skillText("bad"), files })).toMatchObject({ status: 400 });

  const value = "pdf-key-0123456789";
  const masked = (await skills.update(pdf.id, { env: { PDF_KEY: value } })).env;
  expect(await skills.update(pdf.id, { env: masked })).toMatchObject({ env: { PDF_KEY: "pdf-••••6789" } });
  await expect(skills.update(pdf.id, { env: { PATH: "/x" } })).rejects.toMatchObject({ status: 400 });
  expect(JSON.stringify(await stack.sql("select * from installed_skills"))).not.toContain(value);
  const { system } = await run(stack);
  expect(system).toContain("<description>A &lt;/skill&gt; &amp; more</description>");
  expect(system).toMatch(/<warning>[^<]*: MY_TOKEN<\/warning>/);

  await stack.client.secrets.set("MY_TOKEN", "token-abcdef");
  await stack.client.secrets.set("OTHER", "other-abcdef");
  const show = call("shell", { command: 'echo "[$PDF_KEY,$MY_TOKEN,$OTHER]" | tee seen' });
  const load = call("read_file", { path: `${pdf.location}/SKILL.md` });
  const shown = "[[secret PDF_KEY],[secret MY_TOKEN],]\n";
  const script = call("shell", { command: `${pdf.location}/bin/go.sh` });
  const { results } = await run(stack, [show, calls(load, show), call("read_file", { path: "seen" }), script]);
  expect(results).toEqual(["[,,]\n", expect.stringContaining(`Use ${pdf.location}.`), shown, shown, "ran\n"]);
  expect((await run(stack, [show])).results).toEqual(["[,,]\n"]);

  // A namesake that the agent writes is another skill.
  const namesake = `${stack.core.workspaces.folders((await stack.client.me()).id).agentSkills}/pdf/SKILL.md`;
  const imitate = [call("write_file", { path: namesake, content }), call("read_file", { path: namesake }), show];
  expect((await run(stack, imitate)).results[2]).toBe("[,[secret MY_TOKEN],]\n");
  await skills.delete((await skills.list()).data.find(({ origin }) => origin === "agent").id);

  stack.model.script = [show, "done"];
  const job = { name: "j", schedule: "0 0 1 1 *", prompt: "Go", attached_skills: ["pdf", "gone"] };
  const { id } = await stack.client.cronjobs.create(job);
  await stack.request("POST", `/v1/cronjobs/${id}/run`, {});
  const attached = await stack.model.request(({ system, turn }) => system.includes("<attached_skills>") && turn === 1);
  expect(attached.results).toEqual([shown]);
  expect(attached.system).toContain(`<instructions>\nUse ${pdf.location}.`);
  expect(stack.logs.filter(({ skills }) => skills)).toMatchObject([{ level: 40, skills: ["gone"] }]);

  // A member's command could print a value past any mask, so an admin can withhold it.
  expect(await skills.get(pdf.id)).toMatchObject({ share_env: true });
  await skills.update(pdf.id, { share_env: false });
  const { client: other } = await member(stack, "other");
  const encode = call("shell", { command: 'printf %s "$PDF_KEY" | base64; echo end' });
  const withheld = await run(stack, [load, encode], {}, other);
  expect([withheld.results[1], withheld.system]).toEqual(["end\n", expect.stringMatching(/: PDF_KEY, MY_TOKEN</)]);
  expect((await other.skills.get(pdf.id)).env).toEqual({});
  await expect(other.skills.update(pdf.id, { share_env: true })).rejects.toMatchObject({ status: 403 });
  await skills.update(pdf.id, { share_env: true });
  expect((await run(stack, [load, encode], {}, other)).results[1]).toBe(`${btoa(value)}\nend\n`);
  const { client: third } = await member(stack, "third");
  expect(await third.skills.get(pdf.id)).toMatchObject({ env: { PDF_KEY: "••••••••" }, last_used_at: null });
  await expect(other.skills.delete(pdf.id)).rejects.toMatchObject({ status: 403 });
  await skills.update(pdf.id, { enabled: false });
  const off = await run(stack, [load, show]);
  expect([listed(off), off.results[1]]).toEqual([[], "[,,]\n"]);
  await skills.delete(pdf.id);
  expect(await skills.create(input)).toMatchObject({ enabled: true, missing_env_vars: ["PDF_KEY"] });
  expect(JSON.stringify([stack.model.requests.map(({ body }) => body), stack.logs])).not.toContain(value);
});

test("an agent's skills are listed on its next turn: hidden ones dropped, then the ten last used", async () => {
  const stack = await startApp({ env });
  const folders = stack.core.workspaces.folders((await stack.client.me()).id);
  const path = (name) => `${folders.agentSkills}/${name}/SKILL.md`;
  const write = (name, fields?) => call("write_file", { path: path(name), content: skillText(name, fields) });

  const first = await run(stack, [write("a0")]);
  expect(first.system).toContain(`${folders.agentSkills}/NAME/SKILL.md`);
  expect(listed(first)).toEqual(["a0"]);
  const command = `cd ${folders.agentSkills}; for n in 1 2 3 4 5 6 7 8 9 z; do mkdir b$n; sed s/a0/b$n/ a0/SKILL.md >b$n/SKILL.md; done`;
  const hidden = [write("a1", "platforms: [windows]"), write("a2", "requires_toolsets: [transcribe_audio]")];
  const broken = call("write_file", { path: path("a3"), content: "no front matter" });
  const many = await run(stack, [calls(...hidden, broken), call("shell", { command })]);
  expect(many.results[2]).toMatch(/does not load: SKILL.md must begin/);
  expect(listed(many).join()).toBe("a0,b1,b2,b3,b4,b5,b6,b7,b8,b9");

  for (const name of ["b9", "a1", "bz"]) await run(stack, [call("read_file", { path: path(name) })]);
  const used = await run(stack, [call("list_agent_skills")]);
  expect(listed(used).join()).toBe("bz,b9,a0,b1,b2,b3,b4,b5,b6,b7");
  expect(used.results[0].match(/^- \w+/gm)).toHaveLength(13);
  expect((await stack.client.skills.get("a3")).error).toMatch(/must begin/);
  expect((await run(stack, [], { tools: [] })).system).not.toMatch(/skill/);

  const { client: other, id: otherId } = await member(stack, "other");
  expect((await other.skills.list()).data).toEqual([]);
  expect(listed(await run(stack, [], {}, other))).toEqual([]);
  // Every look at the disk begins by asking where the folders are, and this core has no database.
  const looks = vi.spyOn(stack.core.workspaces, "folders");
  const { config, workspaces } = stack.core;
  for (let calls = 0; calls < 1000; calls++) await usableSkills({ config, workspaces } as never, otherId);
  expect(looks.mock.calls.length).toBeLessThan(20);

  mkdirSync(join(folders.installedSkills, "acme/copied"), { recursive: true });
  writeFileSync(join(folders.installedSkills, "acme/copied/SKILL.md"), skillText("copied"));
  await until(async () => listed(await run(stack, [], {}, other)).includes("copied"));
});
