import { DatabaseUnavailable } from "@taskherd/core/db/errors";
import { pause } from "@taskherd/core/db/lasting-session";
import type { Listener } from "@taskherd/core/queue/wakeups";
import {
  type Claimed,
  claimTasks,
  type Held,
  recoverClaims,
  releaseClaims,
  tasksHeldBy,
} from "@taskherd/core/tasks/claim";
import { ClaimLost } from "@taskherd/core/tasks/commit";
import { CHAT_QUEUE } from "@taskherd/core/tasks/draft";
import { messageOf } from "@taskherd/engine/errors";
import { Claim } from "./claim.ts";
import type { Workplace } from "./workplace.ts";

interface Lane {
  queue: string;
  /** How many claims the worker may hold in all while it still takes from this queue. */
  slots: number;
  mayHaveTasks: boolean;
  bell: Listener;
}

const CHAT_RESERVE = 4;
const MAX_CLAIM = 64;
const POLL_MS = 1000;
const POLLS_PER_RECONCILE = 3;
const RETRY_MS = 250;

const nameOf = ({ id, epoch }: Held): string => `${id} ${epoch}`;

/** Fills the worker's slots from its queues. It looks when a bell rings or a slot frees, and once a second anyway. */
export class Intake {
  readonly claims = new Set<Claim>();
  readonly #place: Workplace;
  readonly #lanes: Lane[];
  /** Claims that ended in a fault of ours, and why. Their calls may have started. */
  readonly #broken = new Map<string, string>();
  readonly #poll: NodeJS.Timeout;
  readonly #loop: Promise<void>;
  #mustReconcile = false;
  #stopped = false;
  #wake: (() => void) | undefined;

  constructor(place: Workplace, queues: string[], slots: number) {
    this.#place = place;
    this.#lanes = queues.map((queue) => {
      const bell = place.core.wakeups.onRing(queue, () => this.#onRing(lane));
      const lane: Lane = {
        queue,
        slots: queue === CHAT_QUEUE ? slots + CHAT_RESERVE : slots,
        mayHaveTasks: true,
        bell,
      };
      return lane;
    });
    let polls = 0;
    this.#poll = setInterval(() => {
      this.#mustReconcile ||= ++polls % POLLS_PER_RECONCILE === 0;
      this.#lookEverywhere();
    }, POLL_MS);
    this.#loop = this.#run();
  }

  /** Takes nothing new. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearInterval(this.#poll);
    for (const { bell } of this.#lanes) bell.mute(true);
    this.#wake?.();
    await this.#loop;
  }

  /** Compares the rows that name this worker with the claims that it holds. Never runs beside a claim statement. */
  async reconcile(): Promise<void> {
    const { core, membership } = this.#place;
    const rows = await tasksHeldBy(core, membership.id);
    const named = new Set(rows.map(nameOf));
    for (const claim of this.claims)
      if (!named.has(nameOf(claim.task)) && !claim.journal.isLettingGo) claim.abandon(new ClaimLost());
    const held = new Set([...this.claims].map(({ task }) => nameOf(task)));
    const extras = rows.filter((row) => !held.has(nameOf(row)));
    const broken = new Map(this.#broken);
    for (const row of extras) {
      const reason = broken.get(nameOf(row));
      if (reason) await recoverClaims(core, [row], reason);
    }
    await releaseClaims(
      core,
      extras.filter((row) => !broken.has(nameOf(row))),
      "the answer to its claim was lost",
    );
    for (const name of broken.keys()) this.#broken.delete(name);
  }

  #onRing(lane: Lane): void {
    lane.mayHaveTasks = true;
    if (this.#stopped || this.claims.size >= lane.slots) this.#passOn(lane);
    else this.#wake?.();
  }

  #passOn({ bell, queue }: Lane): void {
    bell.mute(true);
    this.#place.core.wakeups.ringOthers(queue);
  }

  #lookEverywhere(): void {
    for (const lane of this.#lanes) lane.mayHaveTasks = true;
    this.#wake?.();
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      const lane = this.#lanes.find(({ mayHaveTasks, slots }) => mayHaveTasks && this.claims.size < slots);
      try {
        if (this.#mustReconcile) {
          this.#mustReconcile = false;
          await this.reconcile();
        } else if (lane) await this.#claimFrom(lane);
        else await new Promise<void>((resolve) => (this.#wake = resolve));
      } catch (err) {
        if (!(err instanceof DatabaseUnavailable)) this.#place.core.log.error({ err }, "Tasks could not be claimed");
        this.#mustReconcile = true;
        await pause(RETRY_MS);
      }
    }
  }

  async #claimFrom(lane: Lane): Promise<void> {
    const { core, membership } = this.#place;
    lane.mayHaveTasks = false;
    this.#lanes.push(...this.#lanes.splice(this.#lanes.indexOf(lane), 1));
    if (!membership.isTrusted) return;
    const count = Math.min(MAX_CLAIM, lane.slots - this.claims.size);
    const suspectToo = this.#place.suspect === undefined;
    const tasks = await claimTasks(core, membership.id, lane.queue, count, suspectToo);
    for (const task of tasks) this.#start(task);
    if (tasks.length === count || (suspectToo && this.#place.suspect)) lane.mayHaveTasks = true;
    if (tasks.length === MAX_CLAIM) core.wakeups.ringOthers(lane.queue);
    if (tasks.length < count && !this.#stopped) lane.bell.mute(false);
  }

  #start(task: Claimed): void {
    const claim = new Claim(this.#place, task, () => this.#lookEverywhere());
    this.claims.add(claim);
    claim.done
      .catch((err) => {
        if (err instanceof ClaimLost) return;
        this.#place.core.log.error({ err, task_id: task.id }, "A task's claim broke off");
        this.#broken.set(nameOf(task), `its claim broke off: ${messageOf(err)}`);
        this.#mustReconcile = true;
      })
      .finally(() => {
        this.claims.delete(claim);
        // Past this turn of the event loop, so that the slots which it frees are filled by one statement.
        setImmediate(() => this.#wake?.());
      });
  }
}
