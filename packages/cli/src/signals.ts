/** npm passes on a Ctrl-C that the terminal has already delivered. */
const ECHO_MS = 500;

/** The first signal calls `onFirst`, and a second ends the process. Gives the way to stop listening. */
export function onSignals(names: readonly NodeJS.Signals[], exitCode: number, onFirst: () => void): () => void {
  let firstAt: number | undefined;
  const listener = (): void => {
    if (firstAt === undefined) onFirst();
    else if (performance.now() - firstAt > ECHO_MS) process.exit(exitCode);
    firstAt ??= performance.now();
  };
  for (const name of names) process.on(name, listener);
  return () => {
    for (const name of names) process.off(name, listener);
  };
}
