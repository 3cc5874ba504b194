// CPU time and memory of process trees, read from Linux's /proc.
import { readdirSync, readFileSync } from "node:fs";
import { sum } from "./numbers.mjs";

const MS_PER_TICK = 10;

function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return ""; // the process has just ended
  }
}

function allProcesses() {
  return readdirSync("/proc").flatMap((name) => {
    const stat = /^\d+$/.test(name) && readProc(name, "stat");
    if (!stat) return [];
    const fields = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
    const [user, system, endedChildrenUser, endedChildrenSystem] = fields.slice(11, 15);
    const cpuMs = (user + system + endedChildrenUser + endedChildrenSystem) * MS_PER_TICK;
    return [{ pid: Number(name), parent: fields[1], cpuMs }];
  });
}

export function processTree(root, all = allProcesses()) {
  const tree = all.filter(({ pid }) => pid === root);
  for (const member of tree) tree.push(...all.filter(({ parent }) => parent === member.pid));
  return tree;
}

/** CPU ms so far for each role and for the driver. */
export function cpuSnapshot(processes) {
  const all = allProcesses();
  const { user, system } = process.cpuUsage();
  const cpu = { driver: (user + system) / 1000 };
  for (const { role, pid } of processes) {
    for (const { cpuMs } of processTree(pid, all)) cpu[role] = (cpu[role] ?? 0) + cpuMs;
  }
  return cpu;
}

/** Returns a function giving the share of the machine, in percent, that unrelated work has used since this call. */
export function watchNoise(processes) {
  function read() {
    const [user, nice, system, idle, ioWait, irq, softIrq, stolen] = readFileSync("/proc/stat", "utf8")
      .match(/\d+/g)
      .map(Number);
    const busy = sum([user, nice, system, irq, softIrq, stolen]) * MS_PER_TICK;
    return {
      unrelated: busy - sum(Object.values(cpuSnapshot(processes))),
      capacity: busy + (idle + ioWait) * MS_PER_TICK,
    };
  }
  const before = read();
  return () => {
    const after = read();
    return Math.max(0, (100 * (after.unrelated - before.unrelated)) / (after.capacity - before.capacity || 1));
  };
}

/** Summed memory in MiB. RSS counts a shared page once per process (much, for Postgres); PSS counts it once. */
export function memorySnapshot(processes) {
  const all = allProcesses();
  const rollups = processes.flatMap(({ pid }) => processTree(pid, all)).map(({ pid }) => readProc(pid, "smaps_rollup"));
  const total = (pattern) => sum(rollups.map((text) => Number(pattern.exec(text)?.[1] ?? 0))) / 1024;
  return { rss: total(/^Rss:\s+(\d+)/m), pss: total(/^Pss:\s+(\d+)/m) };
}
