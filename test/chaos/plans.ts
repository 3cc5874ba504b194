import { call, calls, type SeenRequest } from "../harness/model.ts";
import type { Random } from "./random.ts";

export const KEY_LIMIT = 2;
export const SLOT_SECONDS = 5;
const KEYS = ["north", "south", "east"];

const FAN_OUT = `
nodes:
  - { name: first, uses: charge, with: { label: first, ms: "{{ state.ms }}" } }
  - name: fan
    type: dynamic_parallel
    items: [a, b, c]
    steps:
      - { uses: look, with: { label: "look-{{ item }}", ms: "{{ state.ms }}" } }
      - { uses: charge, with: { label: "charge-{{ item }}", ms: "{{ state.ms }}" } }
  - { name: last, uses: charge, with: { label: last, ms: 0 } }
`;

/** A prompt carries its own script, so that the model needs no memory. */
const promptOf = (steps: string[], ms: number) => `plan(${steps.join(",")};${ms})`;

export function newTask(random: Random) {
  const ms = random.pick([0, 20, 100, 400]);
  const kind = random.between(1, 100);
  if (kind <= 10) return { workflow: FAN_OUT, input: { ms } };
  if (kind <= 13) return { prompt: promptOf(["count", "count"], 0), context: { type: "counter", args: {} } };
  if (kind <= 23) {
    const concurrency = { key: random.pick(KEYS), limit: KEY_LIMIT };
    return { prompt: promptOf(["charge", random.pick(["ask", "look"]), "charge"], 80), concurrency };
  }
  const step = () => random.pick(["charge", "charge", "look", "both", "ask", "sleep"]);
  const steps = Array.from({ length: random.between(1, 4) }, step);
  return { prompt: promptOf(kind <= 33 ? [...steps, "child", "wait"] : steps, ms) };
}

export function replyTo({ prompt, turn, results }: SeenRequest) {
  const [, steps, ms] = /plan\((.*);(\d+)\)/.exec(prompt);
  const logged = (name) => call(name, { label: `${name}-${turn}`, ms: Number(ms) });
  const replies = {
    charge: () => logged("charge"),
    look: () => logged("look"),
    both: () => calls(logged("look"), logged("charge")),
    count: () => call("count"),
    ask: () => call("ask_user", { question: `Question ${turn}?` }),
    sleep: () => call("sleep", { seconds: 1 }),
    child: () => call("create_task", { name: "child", prompt: promptOf(["charge"], Number(ms)) }),
    wait: () => call("wait_for_tasks", { task_ids: /[0-9a-f-]{36}/.exec(results.at(-1)) ?? [] }),
  };
  return replies[steps.split(",")[turn]]?.() ?? "done";
}
