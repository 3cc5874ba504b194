import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { call, calls, latch, startStack, until } from "#harness";
import { CHROMIUM, loaded, openBrowser, seriousViolations, signIn, signOut } from "#harness/browser";
import { member } from "#harness/users";

const NO_MODEL = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, TASKHERD_MODEL: undefined };

async function openDashboard(options = {}) {
  const stack = await startStack(options);
  const [server, { page, problems }] = await Promise.all([stack.spawn("start"), openBrowser(stack)]);
  return { stack, server, page, problems };
}

const press = (within: Pick<Page, "getByRole">, name: string) =>
  within.getByRole("button", { name, exact: true }).first().click();
const goTo = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();
const sees = (within: Pick<Page, "getByText">, text: string | RegExp) => within.getByText(text).first().waitFor();

/** Streams the first words of a reply until the page shows them, since those sent before it listens are not kept. */
async function streamUntilSeen(page: Page, response, content: string) {
  const send = (delta, finish_reason?) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  await until(() => {
    send({ content });
    return page.getByText(content).count();
  });
  return (last: string) => {
    send({ content: last }, "stop");
    response.end("data: [DONE]\n\n");
  };
}

describe.skipIf(!CHROMIUM)("the dashboard", { timeout: 360_000 }, () => {
  test("a first visit signs in by the link, runs the demo and connects a model", async () => {
    const { stack, server, page, problems } = await openDashboard({ env: NO_MODEL });
    const [link] = await server.waitFor(/http\S+#sign-in=\S+/);
    const fetched = [];
    page.on("response", (response) => response.url().includes("/v1/") || fetched.push(response));
    await page.goto(link);
    await sees(page, "Welcome to taskherd");
    await loaded(page);
    expect(page.url()).toBe(`${stack.url}/`);
    const bodies = await Promise.all(fetched.map((response) => response.body()));
    expect(bodies.reduce((bytes, body) => bytes + gzipSync(body).length, 0)).toBeLessThan(250_000);

    const script = fetched.find((response) => response.url().endsWith(".js")).headers();
    expect(script).toMatchObject({ "content-encoding": "br", "cache-control": expect.stringContaining("immutable") });
    const { headers } = await stack.request("GET", "/tasks/any");
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(headers.get("cache-control")).toContain("max-age=0");
    for (const path of ["/assets/gone.js", "/v1/nothing"]) expect((await stack.request("GET", path)).status).toBe(404);
    expect(await seriousViolations(page)).toEqual([]);

    await press(page, "Try the demo");
    await page.getByLabel("Your answer").fill("Sort my mail");
    await press(page, "Send answer");
    await sees(page.getByRole("region", { name: "Result" }), "Sort my mail");

    await goTo(page, "Overview");
    await press(page, "Connect a model");
    await press(page, "Other");
    await page.getByLabel("Base URL").fill(stack.model.url);
    await page.getByLabel("Default model").fill("scripted");
    await page.getByLabel("Name", { exact: true }).fill("local");
    const testing = latch();
    stack.model.script = ({ response }) => testing.open(response);
    await press(page, "Connect");
    const response = await testing.opened;
    // Coming back to the tab refreshes the page behind, which learns of the provider before its test fails.
    await page.evaluate(() => dispatchEvent(new Event("visibilitychange")));
    await sees(page, "local:scripted");
    stack.model.send(response, { status: 401, body: { error: { message: "wrong key" } } });
    await sees(page.getByRole("alert"), "wrong key");
    stack.model.script = "hello";
    await press(page, "Connect");
    await sees(page.getByRole("region", { name: "Health" }), "local:scripted");
    await page.getByText("Welcome to taskherd").waitFor({ state: "detached" });

    await signOut(page);
    await page.goto(link);
    await page.getByRole("status").waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    expect(problems).toEqual([]);
  });

  test("a day's work: a live task, the inbox, chat, a cronjob and a tool switch", async () => {
    const { stack, page, problems } = await openDashboard();
    const { client, model } = stack;
    await signIn(page, stack.key);

    const replying = latch();
    model.script = [
      call("write_file", { path: "plan.md", content: "Step one\n" }),
      ({ response }) => replying.open(response),
    ];
    await page.keyboard.press("n");
    await page.getByLabel("Prompt", { exact: true }).fill("Write a plan");
    expect(await seriousViolations(page)).toEqual([]);
    await press(page, "Start task");
    await page.getByRole("button", { name: "write_file plan.md" }).waitFor();
    (await streamUntilSeen(page, await replying.opened, "Thinking. "))("The plan is **ready**.");
    await sees(page.getByRole("region", { name: "Result" }), "The plan is ready.");
    await page.getByRole("button", { name: "write_file plan.md" }).click();
    await sees(page.getByRole("region", { name: "Chosen step" }), "Step one");
    const taskPage = page.url();

    await goTo(page, "Inbox");
    await sees(page, "Nothing is waiting for you");
    model.script = [
      call("ask_user", { question: "Which city?" }),
      call("write_file", { path: "city.txt", content: "Porto" }),
      ({ results }) => results[0],
    ];
    const trip = await client.tasks.create({ prompt: "Book a trip", approve_tools: ["write_file"] });
    await page.getByLabel("Your answer").fill("Porto");
    await press(page, "Send answer");
    await sees(page, "city.txt");
    expect(await seriousViolations(page)).toEqual([]);
    await press(page, "Approve");
    await sees(page, "Nothing is waiting for you");
    expect((await client.tasks.wait(trip.id)).result).toContain("Porto");
    expect(await (await client.workspace.read("city.txt")).text()).toBe("Porto");

    const other = await client.tasks.create({ prompt: "Book another", approve_tools: ["write_file"] });
    await sees(page, "Which city?");
    await client.tasks.resume(other.id, { message: "Faro", actor: "the night shift" });
    await sees(page, "answered elsewhere by the night shift");
    // It must reach its approval before the script changes.
    await client.tasks.wait(other.id);

    await goTo(page, "Chat");
    const chatting = latch();
    model.script = [call("send_file_to_user", { path: "city.txt" }), ({ response }) => chatting.open(response)];
    await page.getByLabel("Message", { exact: true }).fill("Send me the city");
    await page.keyboard.press("Enter");
    (await streamUntilSeen(page, await chatting.opened, "One moment. "))("Here it is.");
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: /^city.txt/ }).click(),
    ]);
    expect(readFileSync(await saved.path(), "utf8")).toBe("Porto");
    await sees(page, "2 steps");
    expect(await page.getByText("Here it is.").count()).toBe(1);
    model.script = () => undefined;
    await page.getByLabel("Message", { exact: true }).fill("And now a long story");
    await press(page, "Send");
    await press(page, "Stop");
    await sees(page, "Stopped");

    await goTo(page, "Schedules");
    await press(page, "New cronjob");
    await page.getByLabel("Name", { exact: true }).fill("Digest");
    await page.getByLabel("Prompt").fill("Sum up the news");
    await page.getByLabel("Time zone").fill("Asia/Tokyo");
    await page.getByLabel("Schedule", { exact: true }).fill("0 9 1 1 *");
    await page
      .getByRole("row", { name: /Jan 1, 9:00.AM.*Jan 1, 12:00.AM/ })
      .nth(4)
      .waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    await press(page, "Create");
    await page.getByRole("link", { name: "Digest" }).waitFor();
    expect((await client.cronjobs.list()).data).toMatchObject([{ schedule: "0 9 1 1 *", timezone: "Asia/Tokyo" }]);

    model.script = ({ tools }) =>
      tools
        .filter((name) => name.startsWith("web_"))
        .sort()
        .join();
    expect((await client.tasks.run({ prompt: "Before" })).result).toBe("web_fetch,web_search");
    await goTo(page, "Skills and tools");
    await page.getByRole("switch", { name: "Offer web_fetch" }).click();
    await page.getByRole("switch", { name: "Offer web_fetch", checked: false }).waitFor();
    expect((await client.tasks.run({ prompt: "After" })).result).toBe("web_search");

    await page.goto("/tasks?status=paused");
    await page.getByLabel("Select Book another").check();
    await press(page, "Cancel");
    await press(page, "Cancel 1 task");
    await sees(page, "Nothing matches");
    expect((await client.tasks.get(other.id)).status).toBe("cancelled");

    const paths = [
      "/",
      "/tasks",
      taskPage,
      "/chat",
      "/schedules",
      "/workers",
      "/memory",
      "/tools",
      "/settings",
      "/settings/tasks",
    ];
    for (const [colorScheme, width] of [
      ["light", 1360],
      ["dark", 390],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 860 });
      for (const path of paths) {
        await page.goto(path);
        expect(await seriousViolations(page)).toEqual([]);
        expect(await page.getByText("Could not load").count(), path).toBe(0);
        expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBeLessThanOrEqual(width);
      }
    }
    expect(problems).toEqual([]);
  });

  test("a rejected call does not run, an interrupt takes state, and a bulk retry tells how it goes", async () => {
    const { stack, page, problems } = await openDashboard();
    const { client, model } = stack;
    await signIn(page, stack.key);
    await goTo(page, "Inbox");

    model.script = [call("write_file", { path: "no.txt", content: "x" }), ({ results }) => results[0]];
    const asking = await client.tasks.create({ prompt: "Write it", approve_tools: ["write_file"] });
    await press(page, "Reject");
    await page.getByLabel("Reason").fill("Not today");
    await press(page.getByRole("dialog"), "Reject");
    await sees(page, "Nothing is waiting for you");
    expect((await client.tasks.wait(asking.id)).result).toContain("Not today");
    await expect(client.workspace.read("no.txt")).rejects.toMatchObject({ status: 404 });

    const workflow = "name: gate\nconfig: { interrupt_before: [pay] }\nnodes:\n  - { name: pay }\n";
    const flow = await client.tasks.create({ workflow, input: { usd: 5, to: "shop" } });
    await page.getByLabel("Changes to the state").fill("{usd: 3}");
    expect(await page.getByLabel("What now?").count()).toBe(0);
    await press(page, "Resume");
    await sees(page.getByRole("alert"), "is not valid JSON");
    await page.getByLabel("Changes to the state").fill('{"usd": 3}');
    await press(page, "Resume");
    await sees(page, "Nothing is waiting for you");
    expect((await client.tasks.wait(flow.id)).output).toEqual({ usd: 3, to: "shop" });

    model.script = [call("read_file", { path: "gone.txt" }), { status: 400 }];
    const failed = await client.tasks.run({ prompt: "Read it", metadata: { team: "red" } });
    model.script = "Gave up";
    await page.goto("/tasks?metadata.team=red");
    await page.getByLabel("Select this page").check();
    await press(page, "Retry");
    const mayAnswer = latch();
    await page.route("**/v1/tasks/bulk", async (route) => {
      const response = await route.fetch();
      if (!route.request().postDataJSON().dry_run) await mayAnswer.opened;
      await route.fulfill({ response });
    });
    await press(page, "Retry 1 task");
    await sees(page.getByRole("dialog"), "1 of 1 task");
    mayAnswer.open();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page
      .getByRole("row", { name: /Rerun.*Completed scripted 2 / })
      .getByRole("link")
      .click();
    await page.getByText("New in this request").click();
    await sees(page.getByRole("region", { name: "Chosen step" }), "gone.txt");

    // The retry has a copy of the call, which is not one more.
    await page.goto("/tools?q=read_file");
    await page.getByText("read_file", { exact: true }).click();
    await page.getByRole("row", { name: new RegExp(`${failed.id.slice(-8)}.*gone.txt.*Failed`) }).waitFor();
    expect(await page.getByRole("region", { name: "Recent calls" }).getByRole("link").count()).toBe(1);
    expect(problems).toEqual([]);
  });

  test("Edit and rerun sends what the task was given, and no nulls", async () => {
    const { stack, page, problems } = await openDashboard({ script: "ok" });
    const { id } = await stack.client.tasks.run({ prompt: "First try", metadata: { team: "red" } });
    await signIn(page, stack.key);
    await page.goto(`${stack.url}/tasks/${id}`);
    await press(page, "Edit and rerun");
    await page.getByRole("dialog").getByLabel("Prompt").fill("Second try");
    const sent = page.waitForResponse((response) => response.url().endsWith("/v1/tasks"));
    await press(page, "Start task");
    const response = await sent;
    expect(Object.values(response.request().postDataJSON())).not.toContain(null);
    expect(await response.json()).toMatchObject({ prompt: "Second try", metadata: { team: "red" }, name: null });
    expect(problems).toEqual([]);
  });

  test("markup stays text, a long task draws few rows, and a read-only key sees no actions", async () => {
    const { stack, page, problems } = await openDashboard();
    const { client, model } = stack;
    const picture = `${model.url}/picture.png`;
    const markup = [
      `<img src="${picture}" onerror="document.title='ran'"><script>document.title='ran'</script>`,
      `![chart](${picture})`,
      "[click](javascript:document.title='ran')",
    ].join("\n\n");
    const expectInert = async (area) => {
      await sees(area, "<script>document.title");
      expect(await page.locator("main").locator("img, script, [href^=javascript]").count()).toBe(0);
    };
    await client.workspace.write("page.html", markup);
    model.script = [call("read_file", { path: "page.html" }), call("ask_user", { question: markup }), markup];
    const task = await client.tasks.run({ prompt: markup });
    await signIn(page, stack.key);
    for (const path of ["/tasks", "/inbox"]) {
      await page.goto(path);
      await expectInert(page);
    }
    await client.tasks.resume(task.id, { message: "Go on" });
    await page.goto(`/tasks/${task.id}`);
    await page.getByRole("button", { name: "read_file page.html" }).click();
    for (const name of ["Prompt", "Result", "Chosen step"]) await expectInert(page.getByRole("region", { name }));
    await page.getByRole("link", { name: "[image: chart]" }).waitFor();
    model.script = markup;
    await client.tasks.wait((await client.chat({ message: "Show me" })).task_id);
    await goTo(page, "Chat");
    await expectInert(page.getByRole("log"));

    const listings = (turn) =>
      Array.from({ length: 99 }, (_, index) => call("list_files", { path: `${turn}/${index}` }));
    model.script = ({ turn }) => (turn < 20 ? calls(...listings(turn)) : "The very end");
    const long = await client.tasks.run({ prompt: "List everything", loop_detection: false });
    await page.goto(`/tasks/${long.id}`);
    await sees(page.getByRole("region", { name: "Chosen step" }), "The very end");
    const waterfall = page.getByTestId("waterfall");
    await waterfall.evaluate((box) => box.scrollTo(0, box.scrollHeight));
    await sees(waterfall, "19/98");
    expect(await waterfall.getByRole("button").count()).toBeLessThan(50);

    const reader = await member(stack, "reader");
    await reader.client.tasks.create({ prompt: "The reader's own", queue: "idle" });
    await signOut(page);
    await signIn(page, (await client.keys.create(reader.id, { scope: "read" })).key);
    await goTo(page, "Tasks");
    await page.getByRole("link", { name: "The reader's own" }).click();
    await sees(page, "no live worker serves it");
    expect(await page.getByRole("button", { name: /Cancel|Steer/ }).count()).toBe(0);
    expect(problems).toEqual([]);
  });
});
