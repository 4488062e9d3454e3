import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Pis that only wait for their next test. */
export const unlisted = new Set();

/** Every live process started for this scratch, found by its inherited HOME. Linux only. */
export const processesOf = (scratch) =>
  readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && read(pid, "environ").split("\0").includes(`HOME=${scratch.home}`))
    .filter((pid) => !unlisted.has(Number(pid)))
    .map((pid) => ({
      pid: Number(pid),
      command: read(pid, "cmdline").replaceAll("\0", " ").trim(),
      isChild: read(pid, "environ").includes("PI_SUBAGENT_DEPTH="),
    }));

export const hostsOf = (scratch) => processesOf(scratch).filter(({ command, isChild }) => isChild && command === "pi");

export const pssMiB = (pid) => Number(/^Pss:\s+(\d+)/m.exec(read(pid, "smaps_rollup"))?.[1] ?? 0) / 1024;

export function killAll(scratch) {
  for (const { pid } of processesOf(scratch)) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It ended by itself in the meantime.
    }
  }
}

/** Resolves once the process has used no CPU between two looks. */
export async function untilIdle(pid) {
  const ticks = () => read(pid, "stat").split(" ").slice(13, 15).join();
  for (let before; before !== ticks(); await sleep(500)) before = ticks();
}
