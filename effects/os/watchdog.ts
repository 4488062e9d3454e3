import { spawn } from "node:child_process";
import { endOwned, newMark } from "./owned.ts";
import { onShell } from "./processes.ts";

/**
 * It reads a process group's id, and then a line that says that the command has ended. If its input ends first, it
 * kills that group, and every process with the variable `$1` and any group that one of them leads.
 */
const SCRIPT = `read -r group && read -r ended && exit
marked() {
  if [ -d /proc/self ]; then grep -lsa "$1=" /proc/[0-9]*/environ | cut -d/ -f3
  else ps -axEww -o pid=,command= | grep "$1[=]" | awk '{ print $1 }'; fi
}
pids=$(marked "$1")
[ -n "$group" ] && kill -s KILL -- "-$group"
for round in 1 2 3; do
  [ -n "$pids" ] || exit
  for pid in $pids; do kill -s KILL -- "-$pid" "$pid"; done
  pids=$(marked "$1")
done`;

/**
 * Runs `command` through `exec` so that it ends if this process dies, even by SIGKILL.
 * With `endsJobs`, what it has left running in the background ends with it; otherwise only after a timeout or an abort.
 * A small shell watches a pipe from here. Windows has no process groups, and ends a child with its parent by itself.
 */
export async function withWatchdog<Result>(
  command: string,
  endsJobs: boolean,
  exec: (command: string, env: Record<string, string>) => Promise<Result>,
): Promise<Result> {
  const mark = newMark();
  if (process.platform === "win32") return exec(command, { [mark]: "1" }).finally(() => endsJobs && endOwned(mark, []));
  const watchdog = spawn("/bin/sh", ["-c", SCRIPT, "weft-watchdog", mark], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    cwd: "/",
  });
  watchdog.on("error", () => {}).stdin?.on("error", () => {});
  // Pi's shell runner does not tell its child's pid, so the child is recognised by a command that does nothing.
  const marked = `: ${mark}; ${command}`;
  const stopWatching = onShell(marked, (pid) => watchdog.stdin?.write(`${pid}\n`));
  try {
    const result = await exec(marked, { [mark]: "1" });
    if (!endsJobs) watchdog.stdin?.write("\n\n");
    return result;
  } finally {
    stopWatching();
    watchdog.stdin?.end();
  }
}
