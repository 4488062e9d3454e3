import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

/** It reads a process group's id, and kills that group if its input ends before a second line. */
const SCRIPT = 'read -r group && ! read -r finished && kill -s KILL -- "-$group"';

/**
 * Runs `command` through `exec` so that it ends if this process dies, even by SIGKILL.
 * A small shell watches a pipe from here. Windows has no process groups, and ends a child with its parent by itself.
 */
export async function withWatchdog<Result>(
  command: string,
  exec: (command: string) => Promise<Result>,
): Promise<Result> {
  if (process.platform === "win32") return exec(command);
  const watchdog = spawn("/bin/sh", ["-c", SCRIPT], { detached: true, stdio: ["pipe", "ignore", "ignore"], cwd: "/" });
  watchdog.on("error", () => {}).stdin?.on("error", () => {});
  // Pi's shell runner does not tell its child's pid, so the child is recognised by a command that does nothing.
  const marked = `: ${randomUUID()}; ${command}`;
  let isWatching = false;
  const onChild = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => {
      if (child.spawnargs.at(-1) !== marked) return;
      isWatching = true;
      watchdog.stdin?.write(`${child.pid}\n`);
    });
  };
  subscribe("child_process", onChild);
  try {
    return await exec(marked);
  } finally {
    unsubscribe("child_process", onChild);
    watchdog.stdin?.end(isWatching ? "\n" : "");
  }
}
