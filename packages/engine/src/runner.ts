import type { Ending, Entry } from "./journal.ts";
import type { ActionEffect, Effect, Host, Outcome, WaitEffect } from "./program.ts";
import type { Progress } from "./progress.ts";

const OUTCOME_UNKNOWN =
  "This call was interrupted when its worker stopped, and its outcome is unknown: it may have taken effect. " +
  "It was not repeated. Check what happened before you try it again.";

/** Runs a task for the length of one claim. Starting, resuming, recovering and forking all come through here. */
export class Runner<S> {
  readonly #progress: Progress<S>;
  readonly #host: Host;
  readonly #inFlight = new Map<string, Effect>();
  #arrived: Entry[] = [];
  #wake: (() => void) | undefined;
  #changed = false;
  #forced: Ending | undefined;
  #draining: string | undefined;
  #failure: { error: unknown } | undefined;

  constructor(progress: Progress<S>, host: Host) {
    this.#progress = progress;
    this.#host = host;
  }

  async run(inbox: Entry[] = []): Promise<Outcome> {
    for (;;) {
      if (this.#failure) throw this.#failure.error;
      this.#changed = false;
      const entries = this.#takeArrived(inbox);
      const due = this.#forced ?? this.#progress.next();
      const then = Array.isArray(due) ? this.#reasonToLetGo(due) : due;
      inbox = entries.length > 0 || then ? await this.#host.commit(entries, then) : [];
      if (inbox.length > 0) continue;
      if (then) return then;
      // Only now, with its cause committed, may anything start.
      for (const effect of due as Effect[]) if (this.#canStart(effect)) this.#start(effect);
      if (!this.#changed) await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  /** Ends the task without waiting for what is in flight. */
  end(ending: Ending): void {
    this.#forced ??= ending;
    this.#notify();
  }

  /** Starts nothing more, and hands the task back once no action is running. */
  drain(reason: string): void {
    this.#draining = reason;
    this.#notify();
  }

  /** Makes `run` reject, and stores nothing more. */
  abandon(error: unknown): void {
    this.#failure ??= { error };
    this.#notify();
  }

  #takeArrived(inbox: Entry[]): Entry[] {
    const entries = inbox.length > 0 ? [...inbox, ...this.#arrived] : this.#arrived;
    this.#arrived = [];
    for (const key of this.#landed) this.#inFlight.delete(key);
    this.#landed.length = 0;
    for (const entry of entries) this.#progress.apply(entry);
    return entries;
  }

  #reasonToLetGo(due: Effect[]): Outcome | undefined {
    if (this.#draining !== undefined && ![...this.#inFlight.values()].some((effect) => effect.do === "action")) {
      return { status: "released", reason: this.#draining };
    }
    if (this.#inFlight.size > 0) return undefined;
    const waits: WaitEffect[] = [];
    for (const effect of due) {
      const on = this.#progress.waitOf(effect);
      if (!on) return undefined;
      waits.push({ key: effect.key, do: "wait", on });
    }
    return { status: "suspended", waits };
  }

  #canStart(effect: Effect): boolean {
    if (this.#failure || this.#forced || this.#draining !== undefined) return false;
    return !this.#inFlight.has(effect.key) && !this.#progress.waitOf(effect);
  }

  #start(effect: Effect): void {
    const { key } = effect;
    this.#inFlight.set(key, effect);
    if (effect.do === "record") this.#land(key, effect.entry);
    else if (effect.do === "action" && this.#progress.wasCutOff(key) && !this.#host.repeatable(effect)) {
      this.#land(key, outcomeUnknown(effect));
    } else if (effect.do !== "wait") {
      this.#host.perform(effect, this.#progress.earlier(key)).then(
        (entry) => this.#land(key, entry),
        (error) => this.abandon(error),
      );
    }
  }

  // A key stays in flight until its entry is applied, or the effect would still look due and start again.
  readonly #landed: string[] = [];

  #land(key: string, entry: Entry | undefined): void {
    this.#landed.push(key);
    if (entry) this.#arrived.push(entry);
    this.#notify();
  }

  #notify(): void {
    this.#changed = true;
    this.#wake?.();
  }
}

const outcomeUnknown = ({ key, name }: ActionEffect): Entry => ({
  type: "tool.finished",
  data: { key, name, ms: 0, text: OUTCOME_UNKNOWN, is_error: true, unknown: true },
});
