import { setFlagsFromString } from "node:v8";

const FLAG = "--max-semi-space-size";
const MEGABYTES = 16;
/** V8's own is 3,000. */
const CALLS_BEFORE_TURBOFAN = 200_000;
/** With Node's 8 KB, nearly every request to a model needs an allocation of its own. */
const BUFFER_POOL_BYTES = 64 * 1024;

/** For a process that serves. */
export function tuneV8(): void {
  limitYoungHeap();
  delayLastCompiler();
  Buffer.poolSize = BUFFER_POOL_BYTES;
}

/**
 * V8's best compiler takes a fifth of a young server's CPU, mostly for functions that never repay it. Where the
 * quicker Maglev comes before it, it can wait for those that are really hot.
 */
function delayLastCompiler(): void {
  const { v8_enable_maglev: hasMaglev } = process.config.variables as { v8_enable_maglev?: number };
  if (hasMaglev) setFlagsFromString(`--invocation-count-for-turbofan=${CALLS_BEFORE_TURBOFAN}`);
}

/**
 * Newer Nodes let short-lived objects take 128 MB before they collect them, which a busy server reaches and gains little
 * from. Only a flag limits that, so the process replaces itself. Node 20 has no `execve`, and no need of it.
 */
function limitYoungHeap(): void {
  const { execve } = process as { execve?(file: string, args: string[], env: NodeJS.ProcessEnv): never };
  const isChosen = /--max.semi.space.size/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
  // A supervisor's message channel would not survive it.
  if (isChosen || process.send || process.platform === "win32") return;
  execve?.(
    process.execPath,
    [process.execPath, `${FLAG}=${MEGABYTES}`, ...process.execArgv, ...process.argv.slice(1)],
    process.env,
  );
}
