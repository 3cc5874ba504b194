// How soon each page of the dashboard shows its data with a million tasks stored, and how a long task scrolls.
import { loaded, openBrowser, signIn } from "../test/harness/browser.ts";
import { call } from "../test/harness/model.ts";
import { openStack, percentile, scaled } from "./support.ts";

const stack = await openStack({
  setup: "postgres",
  script: ({ turn }) => (turn < 1000 ? call("list_files", { path: "." }) : "The end"),
});

/** Ended tasks of the last 30 days, of which one in a hundred failed. */
async function fill(userId: string, count: number): Promise<void> {
  await stack.sql(
    `with made as (
      insert into tasks (id, user_id, kind, trigger, queue, priority, depth, metadata_hash, notifies, turn, status,
        error_code, error_message, model, steps, result, created_at, finished_at)
      select gen_random_uuid(), $1, 'agent', 'user', 'default', 0, 0, $1, false, 0,
        case when failed then 'failed' else 'completed' end, case when failed then 'agent_failed' end,
        case when failed then 'It gave up' end, 'openai:scripted', 3, 'Done', at, at
      from generate_series($2::int, 1, -1) n,
        lateral (select n % 100 = 0 as failed, now() - interval '30 days' * n / $2::int as at) each
      returning id, user_id
    ) insert into task_specs select id, user_id, json_build_object('prompt', 'Classify ticket ' || id) from made`,
    [userId, count],
  );
  await stack.sql("vacuum analyze");
}

const quantile = (values: number[], share: number): string => percentile(values, 100 * share).toFixed(0);

try {
  await stack.spawnAll();
  const long = await stack.client.tasks.run({ prompt: "List", max_steps: 2000, loop_detection: false });
  await fill(long.user_id, scaled(1_000_000));
  const { page } = await openBrowser(stack);
  await signIn(page, stack.key);

  const pages = ["/", "/tasks", "/tasks?status=failed", "/tasks?status=cancelled", "/inbox", "/chat", "/schedules"];
  for (const path of [...pages, "/workers", "/memory", "/tools", "/settings", `/tasks/${long.id}`]) {
    const [shown, answered]: number[][] = [[], []];
    for (let round = 0; round < 5; round++) {
      await page.goto(path);
      await loaded(page);
      shown.push(await page.evaluate(() => performance.now()));
      await page.waitForTimeout(2000);
      answered.push(
        await page.evaluate(() => {
          const requests = performance.getEntriesByType("resource").filter(({ name }) => /\/v1\/(?!events)/.test(name));
          return Math.max(...requests.map(({ duration }) => duration));
        }),
      );
    }
    console.log(
      `${path}: shown ${quantile(shown, 0.5)} ms after a reload, slowest request ${quantile(answered, 0.5)} ms`,
    );
  }

  await page.getByRole("region", { name: "Chosen step" }).getByText("The end").waitFor();
  const frames = await page.getByTestId("waterfall").evaluate(async (box) => {
    const gaps: number[] = [];
    box.scrollIntoView();
    for (let last = await new Promise(requestAnimationFrame); gaps.length < 600; ) {
      box.scrollTop += 100;
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  });
  console.log(`frames while scrolling 2,000 steps: p50 ${quantile(frames, 0.5)} ms, p99 ${quantile(frames, 0.99)} ms`);
} finally {
  await stack.stop();
}
