import { fileURLToPath } from "node:url";
import { Child } from "./servers.ts";
import type { Stack } from "./stack.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/classify-records/classify.mjs", import.meta.url));

export const verdictOn = (id: number) => ({ topic: ["billing", "bug", "praise"][id % 3], urgent: id % 2 === 0 });

/** Records for the example, and a model that refuses one in 50 at first and gives another no valid output until it is retried. */
export function classifying(stack: Stack, count: number) {
  const lines = Array.from({ length: count }, (_, id) => JSON.stringify({ id, text: `Message ${id}` }));
  const file = stack.file("records.jsonl", lines.join("\n"));
  const asked = Array(count).fill(0);
  stack.model.records = false;
  stack.model.script = ({ prompt, messages }) => {
    const id = Number(/Message (\d+)/.exec(prompt)[1]);
    if (++asked[id] === 1 && id % 50 === 1) return { status: 400 };
    const isRetry = messages.at(-1).content.includes("was restarted");
    return JSON.stringify(id % 50 === 2 && !isRetry ? { topic: "weather" } : verdictOn(id));
  };
  async function run() {
    const child = new Child(process.execPath, [EXAMPLE, file, "first"], {
      env: { TASKHERD_URL: stack.url, TASKHERD_API_KEY: stack.key },
    });
    stack.defer(() => child.kill());
    if ((await child.exited) !== 0) throw new Error(child.stderr);
    const results = child.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return results.sort((a, b) => a.id - b.id);
  }
  /** What a perfect run gives, and how often it asks the model about each record. */
  const expected = {
    results: asked.map((_, id) => ({ id, ...verdictOn(id) })),
    asked: asked.map((_, id) => [1, 2, 5][id % 50] ?? 1),
  };
  return { run, asked, expected };
}
