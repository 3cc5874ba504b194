import type { JsonObject } from "@taskherd/contract/json";
import type { Core } from "@taskherd/core/core";
import { isProgress } from "@taskherd/core/tasks/append";
import { type Claimed, SUSPECT_LOSSES } from "@taskherd/core/tasks/claim";
import { ClaimLost, type RowsWork, throughOutages } from "@taskherd/core/tasks/commit";
import { readJournal } from "@taskherd/core/tasks/read";
import { secretsOf } from "@taskherd/core/users/secrets";
import { isRepeatable, type RunContext } from "@taskherd/engine/actions/action";
import type { Entry } from "@taskherd/engine/journal";
import type { ActionEffect, Host, ModelEffect, Outcome } from "@taskherd/engine/program";
import { Progress } from "@taskherd/engine/progress";
import { Runner } from "@taskherd/engine/runner";
import { storable } from "@taskherd/engine/storable";
import type { Registry } from "@taskherd/tools/registry/registry";
import type { Toolset } from "@taskherd/tools/registry/toolset";
import { actionStep } from "./action-step.ts";
import { handBack, unknownCalls, unknownEntries } from "./hand-back.ts";
import { JournalWriter } from "./journal-writer.ts";
import { modelStep } from "./model-step.ts";
import { programOf } from "./programs.ts";
import { seal } from "./seal.ts";
import { Tab } from "./tab.ts";
import { TaskContext } from "./task-context.ts";
import { inClaimSpan, inStepSpan } from "./telemetry/spans.ts";
import type { Throttle } from "./throttle.ts";
import { loadWorkflow } from "./workflow-program.ts";
import type { Workplace } from "./workplace.ts";

const MAX_TIMER_MS = 2 ** 31 - 1;

/** A task in this worker's hands: the runner's host, from the claim until the task ends or is let go. */
export class Claim implements Host {
  readonly core: Core;
  readonly task: Claimed;
  readonly run: RunContext;
  readonly journal: JournalWriter;
  readonly tab: Tab;
  readonly throttle: Throttle;
  readonly done: Promise<void>;
  /** A workflow's own imports replace it. */
  registry: Registry;
  context: TaskContext | undefined;
  /** The model of the last step, so that a fallback stays in charge. */
  model: string | undefined;
  contextWindow: number | undefined;
  overheadTokens = 0;
  readonly #place: Workplace;
  readonly #onCleared: () => void;
  readonly #calls = new AbortController();
  readonly #modelCalls = new AbortController();
  #runner: Runner<unknown> | undefined;
  #early: ((runner: Runner<unknown>) => void) | undefined;
  #configVersion = 0;
  #inFlight = 0;

  /** `onCleared` is called when this stops being the worker's one suspect task. */
  constructor(place: Workplace, task: Claimed, onCleared: () => void) {
    const { id, user_id: userId, kind, spec, session_id: sessionId } = task;
    this.#place = place;
    this.#onCleared = onCleared;
    this.journal = new JournalWriter(place.committer, task, this.signal);
    this.core = place.core;
    this.registry = place.registry;
    this.task = task;
    this.throttle = place.throttle;
    this.tab = new Tab(this, place.balances);
    const info = { id, userId, kind, spec, sessionId, skills: new Set<string>() };
    this.run = {
      taskId: id,
      userId,
      metadata: spec.metadata ?? {},
      secrets: {},
      task: info,
      id: "",
      args: {},
      memory: {},
    };
    if (task.losses >= SUSPECT_LOSSES) place.suspect = id;
    this.done = this.#execute().finally(() => this.#finish());
  }

  /** Aborts when the claim is over. */
  get signal(): AbortSignal {
    return this.#calls.signal;
  }

  /** Also aborts when the worker begins to drain. */
  get modelSignal(): AbortSignal {
    return this.#modelCalls.signal;
  }

  toolset(): Toolset {
    return this.registry.toolset(this.run, this.core.config.settings.chat.tools);
  }

  /** Drops model calls, lets tools end, and hands the task back. */
  drain(): void {
    this.#withRunner((runner) => runner.drain("its worker was shut down"));
    this.#modelCalls.abort();
  }

  /** Stops at once and stores nothing more. */
  abandon(reason: Error): void {
    this.#withRunner((runner) => runner.abandon(reason));
    this.#abortCalls();
  }

  /** Ask just before a call starts. False if it must not start after all. */
  async mayStart(signal: AbortSignal): Promise<boolean> {
    const { membership } = this.#place;
    while (!membership.isTrusted && !signal.aborted) await membership.nextBeat();
    // The answer to a claim can arrive after the worker that made it was judged lost.
    if (membership.id !== this.task.worker_id) throw new ClaimLost();
    return !signal.aborted;
  }

  /** Shows an event that is not stored to whoever watches the task, and says which entry it follows. */
  showLive(type: string, data: JsonObject): void {
    if (this.core.hints.isHeard(this.task.id))
      this.core.hints.send(this.task.id, {
        ...seal({ type, data: storable(data) }, this.run.secrets),
        after: this.journal.seq,
      });
  }

  async perform(effect: ModelEffect | ActionEffect, earlier: readonly Entry[]): Promise<Entry | undefined> {
    this.#inFlight++;
    try {
      const newest = Math.max(this.#place.committer.configVersion, this.core.config.version);
      if (newest > this.#configVersion) await this.#readConfig(newest);
      const step = (run: RunContext): Promise<Entry | undefined> =>
        inStepSpan(effect, () =>
          effect.do === "model" ? modelStep(this, effect, earlier) : actionStep(this, effect, earlier, run),
        );
      const entry = await (this.context ? this.context.perform(effect, step) : step(this.run));
      if (!entry || this.journal.has(entry)) return entry;
      return seal(entry, this.run.secrets);
    } finally {
      this.#inFlight--;
    }
  }

  repeatable({ name }: ActionEffect): boolean {
    return isRepeatable(this.toolset().find(name));
  }

  async commit(entries: Entry[], outcome?: Outcome): Promise<Entry[]> {
    for (const entry of entries) this.#place.meters.countStep(entry, (tool) => Boolean(this.toolset().find(tool)));
    const news = await this.journal.commit(entries, outcome);
    this.tab.stored(entries);
    if (this.#place.suspect === this.task.id && entries.some(isProgress)) this.#clear();
    return news;
  }

  /** Runs `work` in the transaction that stores the entry it gives. Return that entry from `perform` unchanged. */
  commitWith(work: RowsWork): Promise<Entry> {
    return this.journal.commitWith(async (tx) => seal(await work(tx), this.run.secrets));
  }

  async #execute(): Promise<void> {
    const { core, task } = this;
    await this.#readConfig(task.config_version);
    const journal: Entry[] =
      task.seq > 1
        ? await throughOutages(() => readJournal(core, task.id), this.signal)
        : [{ type: "task.started", data: { worker_id: task.worker_id } }];
    const workflow = task.spec.workflow ? await loadWorkflow(this, task.spec.workflow) : undefined;
    if (Array.isArray(workflow)) return handBack(this, journal, workflow);
    const lacking = this.registry.missing(task.spec);
    if (lacking.length > 0) return handBack(this, journal, lacking);
    const context = task.spec.context && this.registry.context(task.spec.context.type);
    if (context) this.context = new TaskContext(this, context);
    const program = await throughOutages(() => programOf(this, workflow), this.signal);
    const unknown = unknownEntries(journal, program);
    if (unknown.length > 0) return handBack(this, journal, unknown);
    const progress = new Progress(program, task.spec, journal);
    const foreign = task.seq > 1 ? await throughOutages(() => unknownCalls(this, progress), this.signal) : [];
    if (foreign.length > 0) return handBack(this, journal, foreign);

    this.run.task.skills = (progress.state as { skills?: Set<string> }).skills ?? this.run.task.skills;
    const runner = new Runner(progress, this);
    this.#runner = runner;
    this.#early?.(runner);
    const stopClock = this.#limitDuration(runner);
    const outcome = await inClaimSpan(task, () => runner.run()).finally(stopClock);
    this.#place.meters.countOutcome(task, outcome);
  }

  async #readConfig(version: number): Promise<void> {
    await throughOutages(async () => {
      await this.core.config.reach(version);
      await this.tab.readLimits();
      this.run.secrets = await secretsOf(this.core, this.task.user_id);
    }, this.signal);
    this.#configVersion = version;
  }

  /** The task ends on time, whether or not its calls obey their signal. */
  #limitDuration(runner: Runner<unknown>): () => void {
    const seconds = this.task.spec.max_duration_seconds;
    const deadline = performance.now() + seconds * 1000 - this.task.running_ms;
    let timer: NodeJS.Timeout | undefined;
    const check = (): void => {
      const left = deadline - performance.now();
      if (left > 0) {
        timer = setTimeout(check, Math.min(left, MAX_TIMER_MS));
        return;
      }
      const message = `The task ran for its ${seconds} s (max_duration_seconds) without finishing.`;
      runner.end({ status: "failed", error: { code: "max_duration", message } });
      this.#modelCalls.abort();
    };
    check();
    return () => clearTimeout(timer);
  }

  #withRunner(order: (runner: Runner<unknown>) => void): void {
    const before = this.#early;
    if (this.#runner) order(this.#runner);
    else this.#early = (runner) => void [before?.(runner), order(runner)];
  }

  #abortCalls(): void {
    this.#calls.abort();
    this.#modelCalls.abort();
  }

  #finish(): Promise<void> {
    if (this.#inFlight > 0) this.#abortCalls();
    if (this.#place.suspect === this.task.id) this.#clear();
    return this.tab.close();
  }

  #clear(): void {
    this.#place.suspect = undefined;
    this.#onCleared();
  }
}
