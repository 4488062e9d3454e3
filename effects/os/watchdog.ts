import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

/**
 * It reads a process group's id, and then a line that says that the command has ended. If its input ends first, it
 * kills that group, and on Linux every process with the variable `$1`, which needs no id to have been sent in time.
 */
const SCRIPT = `read -r group && read -r ended && exit
[ -n "$group" ] && kill -s KILL -- "-$group"
for round in 1 2 3; do kill -s KILL $(grep -lsa "$1=" /proc/[0-9]*/environ | cut -d/ -f3) || exit; done`;

/**
 * Runs `command` through `exec` so that it ends if this process dies, even by SIGKILL.
 * With `endsJobs`, what it has left running in the background ends with it in any case.
 * A small shell watches a pipe from here. Windows has no process groups, and ends a child with its parent by itself.
 */
export async function withWatchdog<Result>(
  command: string,
  endsJobs: boolean,
  exec: (command: string, env: Record<string, string>) => Promise<Result>,
): Promise<Result> {
  if (process.platform === "win32") return exec(command, {});
  const mark = `WEFT_OWNER_${randomUUID().replaceAll("-", "")}`;
  const watchdog = spawn("/bin/sh", ["-c", SCRIPT, "weft-watchdog", mark], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    cwd: "/",
  });
  watchdog.on("error", () => {}).stdin?.on("error", () => {});
  // Pi's shell runner does not tell its child's pid, so the child is recognised by a command that does nothing.
  const marked = `: ${mark}; ${command}`;
  const onChild = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => child.spawnargs.at(-1) === marked && watchdog.stdin?.write(`${child.pid}\n`));
  };
  subscribe("child_process", onChild);
  try {
    return await exec(marked, { [mark]: "1" });
  } finally {
    unsubscribe("child_process", onChild);
    watchdog.stdin?.end(endsJobs ? "" : "\n\n");
  }
}
