import { expect, inject, onTestFinished, vi } from "vitest";
import { Stack, type StackOptions } from "./stack.ts";

export { call, calls } from "./model.ts";

const ERROR_LEVEL = 50;

type Options = Pick<StackOptions, "script" | "env"> & {
  /** A Postgres server of the test's own, to crash. */
  ownPostgres?: boolean;
  /** Errors that the test means to provoke. Any other in the log fails it, as does a malformed model request. */
  expectedErrors?: RegExp;
};

/** This project's set-up, with nothing of taskherd running yet. It is cleared away when the test ends. */
export async function startStack({ ownPostgres, expectedErrors, ...options }: Options = {}) {
  const { sharedPostgres, ...given } = inject("stack");
  const stack = await Stack.start({ ...given, sharedPostgres: ownPostgres ? undefined : sharedPostgres, ...options });
  onTestFinished(async () => {
    const lines = stack.children.flatMap(({ output }) =>
      output.split("\n").filter((line) => line.startsWith('{"level":"error"')),
    );
    const errors = [
      ...stack.logs.filter(({ level }) => level >= ERROR_LEVEL).map((line) => JSON.stringify(line)),
      ...lines,
    ];
    await stack.stop();
    expect(errors.filter((line) => !expectedErrors?.test(line))).toEqual([]);
    expect(stack.model.malformed).toEqual([]);
  });
  return stack;
}

/** The same, with the API and a worker running inside the test's process. */
export async function startApp({
  actions,
  files,
  ...options
}: Options & { actions?: unknown[]; files?: string[] } = {}) {
  const stack = await startStack(options);
  await stack.launch("start", { actions, files });
  return stack;
}

/** For a state that no event announces: asks until the answer is truthy. */
export const until = <T>(ask: () => T | Promise<T>) => vi.waitUntil(ask, { timeout: 60_000, interval: 25 });

/** A promise that the test resolves. */
export function latch<T = void>() {
  let open: (value: T) => void;
  const opened = new Promise<T>((resolve) => (open = resolve));
  return { opened, open };
}
