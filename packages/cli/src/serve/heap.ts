const FLAG = "--max-semi-space-size";
const MEGABYTES = 16;

/**
 * Newer Nodes let short-lived objects take 128 MB before they collect them, which a busy server reaches and gains little
 * from. Only a flag limits that, so the process replaces itself. Node 20 has no `execve`, and no need of it.
 */
export function limitYoungHeap(): void {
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
