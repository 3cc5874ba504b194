// Judges a run from the outside. It shares no code with the product.
import type { Promises } from "./clients.ts";
import { KEY_LIMIT, SLOT_SECONDS } from "./plans.ts";

export interface Evidence {
  promises: Promises;
  /** The lines that the actions wrote. */
  effects: { event: "start" | "end"; name: string; task: string; label: string; pid: number; at: number }[];
  tasks: {
    id: string;
    status: string;
    error_code?: string;
    parent_id?: string;
    cronjob_id?: string;
    name?: string;
    key?: string;
    journal: { seq: number; type: string; name?: string; text?: string; unknown?: boolean }[];
  }[];
  cronRuns: { cronjob: string; slot: string; outcome: string; task_id: string | null }[];
  /** The answers and steers that the model saw, and the requests that it would have refused. */
  heard: Set<string>;
  malformed: string[];
}

function groupBy<T>(items: T[], keyOf: (item: T) => string | undefined) {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

const repeated = (values: string[]) =>
  [...groupBy(values, String)].flatMap(([value, all]) => (all.length > 1 ? [value] : []));
const callOf = ({ task, label }) => `${task} ${label}`;
const isEnding = ({ type }) => /^task\.(completed|failed|cancelled)$/.test(type);
const resultsOf = ({ journal }) => journal.filter(({ type }) => type === "tool.finished");
const storedCalls = ({ tasks }: Evidence) =>
  tasks.flatMap((task) =>
    resultsOf(task).flatMap(({ text }) => (text?.startsWith("did ") ? [`${task.id} ${text.slice(4)}`] : [])),
  );

/** The most calls that ran at once under each key. Only a call whose result was stored surely held its task's place. */
export function peaks(evidence: Evidence) {
  const stored = new Set(storedCalls(evidence));
  const keys = new Map(evidence.tasks.map(({ id, key }) => [id, key]));
  const charges = evidence.effects.filter((line) => line.name === "charge" && stored.has(callOf(line)));
  return [...groupBy(charges, ({ task }) => keys.get(task))].map(([key, lines]) => {
    let running = 0;
    return { key, peak: Math.max(...lines.map(({ event }) => (running += event === "start" ? 1 : -1))) };
  });
}

/** Each gives what breaks it. */
const RULES: Record<string, (evidence: Evidence) => string[]> = {
  "an acknowledged task exists once"({ promises, tasks }) {
    const named = groupBy(tasks, ({ name }) => name);
    return promises.tasks
      .filter(
        ({ id, name }) =>
          named
            .get(name)
            ?.map((task) => task.id)
            .join() !== id,
      )
      .map(({ name }) => name);
  },
  "a task ends exactly once, with no gap in its journal": ({ tasks }) =>
    tasks
      .filter(
        ({ journal, status }) =>
          journal.filter(isEnding).length !== 1 ||
          journal.at(-1).type !== `task.${status}` ||
          journal.at(-1).seq !== journal.length,
      )
      .map(({ id, status }) => `${id} is ${status}`),
  "a task completes, unless it was cancelled or outlived five workers"({ tasks, promises }) {
    const [asked, granted] = [new Set(promises.cancelsAsked), new Set(promises.cancelled)];
    const isRight = ({ id, parent_id, status, error_code, journal }) => {
      if (status === "cancelled") return asked.has(id) || asked.has(parent_id);
      const losses = journal.filter(({ type }) => type === "task.recovered").length;
      return !granted.has(id) && (status === "completed" || (error_code === "worker_lost" && losses >= 5));
    };
    return tasks
      .filter((task) => !isRight(task))
      .map(({ id, status, error_code }) => `${id} is ${error_code ?? status}`);
  },
  "a call that is not idempotent starts at most once": ({ effects }) =>
    repeated(effects.filter(({ event, name }) => event === "start" && name === "charge").map(callOf)),
  "an idempotent call starts again only if its worker was lost before it finished"({ effects, tasks }) {
    const journals = new Map(tasks.map(({ id, journal }) => [id, journal]));
    const starts = groupBy(
      effects.filter(({ event, name }) => event === "start" && name === "look"),
      callOf,
    );
    return [...starts].flatMap(([call, [{ task, label }, ...again]]) => {
      const journal = journals.get(task) ?? [];
      const finished = journal.find(({ text }) => text === `did ${label}`)?.seq ?? journal.length;
      const losses = journal.filter(({ type, seq }) => type === "task.recovered" && seq <= finished);
      return again.length > losses.length ? [call] : [];
    });
  },
  "a stored result belongs to one call that ran to its end"(evidence) {
    const ended = new Set(evidence.effects.filter(({ event }) => event === "end").map(callOf));
    const stored = storedCalls(evidence);
    return [...stored.filter((call) => !ended.has(call)), ...repeated(stored)];
  },
  "a call that started has a result or is marked unknown"(evidence) {
    const stored = new Set(storedCalls(evidence));
    const loose = groupBy(evidence.effects, (line) =>
      line.event === "start" && !stored.has(callOf(line)) ? line.task : undefined,
    );
    return evidence.tasks
      .filter(
        (task) =>
          task.status === "completed" &&
          loose.get(task.id)?.length > resultsOf(task).filter(({ unknown }) => unknown).length,
      )
      .map(({ id }) => id);
  },
  "each create_task makes one child"({ tasks }) {
    const children = groupBy(tasks, ({ parent_id }) => parent_id);
    const made = (task) => resultsOf(task).filter(({ name }) => name === "create_task").length;
    return tasks.filter((task) => made(task) !== (children.get(task.id)?.length ?? 0)).map(({ id }) => id);
  },
  "a context's memory loses no update"({ tasks }) {
    const numbers = tasks
      .flatMap(resultsOf)
      .flatMap(({ text }) => (text?.startsWith("number ") ? [Number(text.slice(7))] : []));
    return numbers
      .sort((a, b) => a - b)
      .flatMap((number, index) => (number === index + 1 ? [] : [`${number} in place ${index + 1}`]));
  },
  "an accepted answer or steer reaches the model"({ promises, tasks, heard }) {
    const completed = new Set(tasks.filter(({ status }) => status === "completed").map(({ id }) => id));
    return promises.words
      .filter(({ task, word }) => completed.has(task) && !heard.has(word))
      .map(({ task, word }) => `${task} ${word}`);
  },
  "one answer to a question wins": ({ promises }) => repeated(promises.answered),
  "every model request is well-formed": ({ malformed }) => malformed,
  "no concurrency limit is passed": (evidence) =>
    peaks(evidence).flatMap(({ key, peak }) => (peak > KEY_LIMIT ? [`${peak} under ${key}`] : [])),
  "each cron slot is on record once, and a started one has one task"({ promises, cronRuns, tasks }) {
    return promises.cronjobs.filter((id) => {
      const runs = cronRuns.filter(({ cronjob }) => cronjob === id);
      const slots = runs.map(({ slot }) => Date.parse(slot)).sort((a, b) => a - b);
      const started = runs.filter(({ outcome }) => outcome === "started").map(({ task_id }) => task_id);
      const made = tasks.filter(({ cronjob_id }) => cronjob_id === id).map((task) => task.id);
      return (
        slots.some((slot, index) => slot !== slots[0] + index * SLOT_SECONDS * 1000) ||
        started.sort().join() !== made.sort().join()
      );
    });
  },
  "each ending and reminder arrives under one webhook-id"({ promises: { tasks, reminders, webhooks } }) {
    const heard = groupBy(webhooks, ({ type, about }) => (type === "task.paused" ? undefined : about));
    const due = [...tasks.filter(({ webhook }) => webhook).map(({ id }) => id), ...reminders];
    return due.filter((about) => new Set(heard.get(about)?.map(({ id }) => id)).size !== 1);
  },
  "the API answers with success, a conflict or 503": ({ promises }) => promises.surprises,
};

export function violations(evidence: Evidence): string[] {
  return Object.entries(RULES).flatMap(([rule, check]) => {
    const broken = check(evidence);
    return broken.length > 0 ? [`${rule}: broken ${broken.length} times, as by ${broken.slice(0, 3).join("; ")}`] : [];
  });
}
