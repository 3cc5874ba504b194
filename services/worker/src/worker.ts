import type { Core } from "@taskherd/core/core";
import { EVERYONE } from "@taskherd/core/db/hints";
import { pause } from "@taskherd/core/db/lasting-session";
import { newId } from "@taskherd/core/db/sql";
import { republish, type WorkerTraits } from "@taskherd/core/fleet/heartbeat";
import { ClaimLost, Committer } from "@taskherd/core/tasks/commit";
import { CHAT_QUEUE, DEFAULT_QUEUE } from "@taskherd/core/tasks/draft";
import type { Registry } from "@taskherd/tools/registry/registry";
import { ChoreRunner } from "./chore-runner.ts";
import { CHORES } from "./chores.ts";
import { Intake } from "./intake.ts";
import { Membership } from "./membership.ts";
import { balanceReader } from "./tab.ts";
import { Meters } from "./telemetry/meters.ts";
import { Throttle } from "./throttle.ts";

export interface WorkerOptions extends WorkerTraits {
  graceMs: number;
}

export interface Worker {
  id(): string;
  slots(): { busy: number; free: number };
  /** Runs every chore now. */
  runChores(): void;
  /** Takes nothing new, lets running tools end within the grace period, and hands the tasks back. */
  stop(): Promise<void>;
}

const PUBLISH_MS = 500;
/** For the last writes, which must not keep a process alive while its database is down. */
const FAREWELL_MS = 5000;

export async function startWorker(
  core: Core,
  registry: Registry,
  { graceMs, ...given }: WorkerOptions,
): Promise<Worker> {
  const traits = {
    ...given,
    queues: given.queues.includes(DEFAULT_QUEUE) ? [...given.queues, CHAT_QUEUE] : given.queues,
  };
  const dropClaims = (): void => {
    for (const claim of intake.claims) claim.abandon(new ClaimLost());
  };
  const membership = new Membership(core, traits, dropClaims);
  await membership.join();
  const committer = new Committer(core, newId());
  const intake = new Intake(
    {
      core,
      registry,
      committer,
      membership,
      balances: balanceReader(core),
      throttle: new Throttle(core, membership),
      meters: new Meters(core),
    },
    traits.queues,
    traits.slots,
  );
  const chores = new ChoreRunner(core, CHORES);
  const stopPublishing = keepPublishing(core, registry, membership);

  const stopListening = core.hints.on(EVERYONE, ({ type, ids }) => {
    if (type !== "tasks.cancelled") return;
    for (const claim of intake.claims) if ((ids as string[]).includes(claim.task.id)) claim.abandon(new ClaimLost());
  });

  /** Whether every task was handed back in time. */
  async function drain(): Promise<boolean> {
    membership.draining = true;
    const stopping = intake.stop();
    for (const claim of intake.claims) claim.drain();
    await stopping;
    for (const claim of intake.claims) claim.drain();
    await Promise.allSettled([...intake.claims].map(({ done }) => done));
    return intake.reconcile().then(
      () => true,
      () => false,
    );
  }

  async function stop(): Promise<void> {
    stopPublishing();
    const choresStopped = chores.stop();
    const clean = await within(graceMs, drain());
    dropClaims();
    stopListening();
    await within(FAREWELL_MS, Promise.allSettled([choresStopped, membership.leave(clean ? "stopped" : "lost")]));
  }

  const slots = (): ReturnType<Worker["slots"]> => ({
    busy: intake.claims.size,
    free: Math.max(0, traits.slots - intake.claims.size),
  });
  return { id: () => membership.id, slots, runChores: () => chores.ring(), stop };
}

/** MCP servers come and go, and with them their tools. */
function keepPublishing(core: Core, registry: Registry, membership: Membership): () => void {
  let published = registry.version;
  const timer = setInterval(() => {
    const { version } = registry;
    if (version !== published)
      republish(core, membership.id).then(
        () => (published = version),
        () => {},
      );
  }, PUBLISH_MS);
  return () => clearInterval(timer);
}

async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  const late = pause(ms, done.signal).then(() => undefined);
  return Promise.race([work, late]).finally(() => done.abort());
}
