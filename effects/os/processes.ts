import { type ChildProcess, spawnSync } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const systemProgram = (...path: string[]): string => join(process.env.SystemRoot || "C:\\Windows", "System32", ...path);

export const outputOf = (program: string, args: readonly string[]): string =>
  spawnSync(program, args, { encoding: "utf8", windowsHide: true, timeout: 5000, maxBuffer: 2 ** 28 }).stdout ?? "";

/** Whether a signal could be sent. A negative pid names a process group. */
export function exists(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It is gone already.
  }
}

/** Kills a process that leads a group, with all in that group. */
export function killTree(pid: number): void {
  if (process.platform === "win32")
    return void outputOf(systemProgram("taskkill.exe"), ["/F", "/T", "/PID", String(pid)]);
  // On macOS a process that is forked during the kill escapes it.
  if (process.platform === "darwin") signal(-pid, "SIGSTOP");
  signal(-pid, "SIGKILL");
}

/** A file about a process in Linux's `/proc`. It is empty if the process is gone, or somebody else's. */
export function procFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** The fields of `/proc/<pid>/stat` from the state on, unless the process is dead. */
export function statFields(pid: number | string): string[] | undefined {
  const stat = procFile(pid, "stat");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return !stat || fields[0] === "Z" ? undefined : fields;
}

/** Tells a live process from a later one with the same pid, where that is cheap. Dead is `undefined`. */
export function identityOf(pid: number): string | undefined {
  if (process.platform !== "linux") return exists(pid) ? String(pid) : undefined;
  const fields = statFields(pid);
  return fields && `${pid}@${fields[19]}`;
}

/** Elsewhere, the system is asked when the process began. If it does not say, the answer is no. */
export function startedAfter(pid: number, time: number): boolean {
  if (process.platform === "linux") return false;
  const powershell = systemProgram("WindowsPowerShell", "v1.0", "powershell.exe");
  const start =
    process.platform === "win32"
      ? outputOf(powershell, ["-NoProfile", "-Command", `(Get-Process -Id ${pid}).StartTime.ToString('o')`])
      : outputOf("/usr/bin/env", ["LC_ALL=C", "ps", "-o", "lstart=", "-p", String(pid)]);
  return Date.parse(start.trim()) > time;
}

/** Tells `listener` the pid of each shell that is started with `command` at its end, until the returned function is called. */
export function onShell(command: string, listener: (pid: number) => void): () => void {
  const onChild = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => child.pid && child.spawnargs.at(-1)?.endsWith(command) && listener(child.pid));
  };
  subscribe("child_process", onChild);
  return () => unsubscribe("child_process", onChild);
}
