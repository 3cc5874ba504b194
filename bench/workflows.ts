// How a fan-out's time and storage grow with its items.
import { openStack } from "./support.ts";

const ACTIONS = "export function registerActions(registry) { registry.double = (_, { n }) => ({ twice: 2 * n }); }";
const CASES = [
  { action: '{ uses: double, with: { n: "{{ item }}" } }', counts: [1000, 10_000, 100_000] },
  { action: '{ uses: agent.run, with: { prompt: "Item {{ item }}", tools: [] } }', counts: [100, 1000, 10_000] },
];

const stack = await openStack({ setup: "postgres" });
try {
  await stack.launch("start", { files: [stack.file("actions.js", ACTIONS)] });
  for (const { action, counts } of CASES) {
    const workflow = `nodes: [{ name: each, type: dynamic_parallel, items: state.items, action: ${action} }]`;
    for (const count of counts) {
      const startedAt = performance.now();
      const input = { items: Array.from({ length: count }, (_, index) => index) };
      const { id, output, error } = await stack.client.tasks.run({ workflow, input });
      const seconds = ((performance.now() - startedAt) / 1000).toFixed(2);
      const results = (output as { parallel_results?: { state: { success?: boolean }; success: boolean }[] })
        .parallel_results;
      const succeeded = results?.filter(({ success, state }) => success && state.success !== false).length;
      if (succeeded !== count) throw new Error(`${succeeded} of ${count} items succeeded: ${error?.message}`);
      const [{ bytes, claims }] = await stack.sql(
        `select sum(octet_length(data::text)) as bytes, count(*) filter (where type = 'task.continued') + 1 as claims
         from journal where task_id = $1`,
        [id],
      );
      console.log(
        `A fan-out of ${count} to ${/uses: ([\w.]+)/.exec(action)[1]}: ${seconds} s, ${Math.round(bytes / count)} journal bytes each, ${claims} claims`,
      );
    }
  }
} finally {
  await stack.stop();
}
