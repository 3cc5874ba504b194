import type { Core } from "@taskherd/core/core";
import type { Claimed } from "@taskherd/core/tasks/claim";
import type { Entry } from "@taskherd/engine/journal";
import type { Outcome } from "@taskherd/engine/program";
import { Counter, Histogram } from "prom-client";

const buckets = [0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** Counts what this worker does. */
export class Meters {
  readonly #core: Core;
  readonly #outcomes: Counter;
  readonly #modelCalls: Histogram;
  readonly #toolCalls: Histogram;
  readonly #tokens: Counter;
  readonly #cost: Counter;

  constructor(core: Core) {
    const named = (name: string, help: string, ...labelNames: string[]) => ({
      name: `taskherd_${name}`,
      help,
      labelNames,
      buckets,
      registers: [core.metrics],
    });
    this.#core = core;
    this.#outcomes = new Counter(
      named("task_outcomes_total", "How tasks left this worker.", "queue", "outcome", "error_code"),
    );
    this.#modelCalls = new Histogram(named("model_call_seconds", "Tries at a model call.", "model", "outcome"));
    this.#toolCalls = new Histogram(named("tool_call_seconds", "Tool calls.", "tool", "outcome"));
    this.#tokens = new Counter(named("tokens_total", "Tokens used. Input includes cached.", "model", "type"));
    this.#cost = new Counter(named("cost_usd_total", "Spending on models whose price is known.", "model"));
  }

  /** `isKnown` keeps the tool names that a model invents from becoming labels. */
  countStep({ type, data }: Entry, isKnown: (tool: string) => boolean): void {
    if (type === "tool.finished") {
      const outcome = data.unknown ? "unknown" : data.is_error ? "error" : "ok";
      this.#toolCalls.observe({ tool: !data.is_error || isKnown(data.name) ? data.name : "", outcome }, data.ms / 1000);
    } else if (type === "model.retried" || type === "model.failed") {
      this.#modelCalls.observe({ model: data.model, outcome: data.error.kind }, data.ms / 1000);
    } else if (type === "model.replied") {
      const { model, usage } = data;
      this.#modelCalls.observe({ model, outcome: "ok" }, data.ms / 1000);
      this.#tokens.inc({ model, type: "input" }, usage.input_tokens);
      this.#tokens.inc({ model, type: "output" }, usage.output_tokens);
      if (usage.cached_tokens) this.#tokens.inc({ model, type: "cached" }, usage.cached_tokens);
      if (usage.cost_usd) this.#cost.inc({ model }, usage.cost_usd);
    }
  }

  countOutcome({ id, queue }: Claimed, outcome: Outcome): void {
    const error_code = outcome.status === "failed" ? outcome.error.code : undefined;
    this.#outcomes.inc({ queue, outcome: outcome.status, error_code: error_code ?? "" });
    this.#core.log[error_code ? "warn" : "info"]({ task_id: id, error_code }, `Task ${outcome.status}`);
  }
}
