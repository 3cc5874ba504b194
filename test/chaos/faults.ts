import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { type Fleet, LEASE_SECONDS, type Member } from "./fleet.ts";
import type { Random } from "./random.ts";

interface Fault {
  name: string;
  /** Faults on one target take turns, and the others overlap. */
  targets: unknown[];
  /** Resolves when the target works again. `ms` is how long it may last. */
  strike(target: never, ms: number): Promise<unknown>;
}

const restartAfter = (signal: NodeJS.Signals) => async (member: Member) => {
  await member.child.kill(signal);
  await member.start();
};

async function freeze({ child }: Member, ms: number) {
  child.signal("SIGSTOP");
  await sleep(ms);
  child.signal("SIGCONT");
}

async function crash(server, ms: number) {
  await server.crash();
  await sleep(ms / 2);
  await server.start();
}

const cutOff = (proxy) => (_, ms: number) => sleep(ms / 2, proxy.block()).then((heal) => heal());

async function wipe({ url }) {
  const redis = new Redis(url);
  await redis.flushall();
  await redis.quit();
}

function faultsOf({ stack, postgres, redis, apis, workers }: Fleet): Fault[] {
  const on = (targets, strikes) =>
    Object.entries(strikes).map(([name, strike]) => ({ name, targets, strike }) as Fault);
  const loseAnswer = (word) => (_, ms) => Promise.race([postgres.loseAnswerTo(word), sleep(ms)]);
  const ofWorkers = on(workers, {
    "worker killed": restartAfter("SIGKILL"),
    "worker frozen": (worker, ms) => freeze(worker, ms + LEASE_SECONDS * 500),
    "worker stopped": restartAfter("SIGTERM"),
  });
  return [
    ...ofWorkers,
    ...ofWorkers.slice(0, 2),
    ...on(apis, {
      "API killed": restartAfter("SIGKILL"),
      "API frozen": freeze,
      "API stopped": restartAfter("SIGTERM"),
    }),
    ...on([stack.postgres], {
      "Postgres crashed": crash,
      "Postgres cut off": cutOff(postgres),
      "connections dropped": async () => postgres.dropAll(),
      "answer to a commit lost": loseAnswer("commit"),
      "answer to an append lost": loseAnswer("append_results"),
      "answer to a claim lost": loseAnswer("claim"),
      "clock jumped a minute": () => stack.advanceClock(60_000),
    }),
    ...(redis ? on([stack.redis], { "Redis killed": crash, "Redis wiped": wipe, "Redis cut off": cutOff(redis) }) : []),
  ];
}

/** Every kind comes up once before any comes again, so that a short run meets many. */
export function faultSchedule(fleet: Fleet, random: Random) {
  const busy = new Map<unknown, Promise<unknown>>();
  const struck: Record<string, number> = {};
  let deck: Fault[] = [];
  return {
    struck,
    /** Resolves when the fault has begun. */
    async strike() {
      if (deck.length === 0) deck = faultsOf(fleet);
      const [fault] = deck.splice(random.between(0, deck.length - 1), 1);
      const target = random.pick(fault.targets);
      const ms = random.between(500, 2 * LEASE_SECONDS * 1000);
      await busy.get(target);
      struck[fault.name] = (struck[fault.name] ?? 0) + 1;
      busy.set(target, fault.strike(target as never, ms));
    },
    healed: () => Promise.all(busy.values()),
  };
}
