import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** Whether a signal could be sent. A negative pid names a process group. */
export function exists(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Kills a process that was started `detached`, with everything that it started. */
export function killTree(pid: number): void {
  try {
    if (process.platform !== "win32") process.kill(-pid, "SIGKILL");
    else spawnSync("taskkill", ["/F", "/T", "/PID", String(pid)], { windowsHide: true, timeout: 5000 });
  } catch {
    // It is gone already.
  }
}

/** Tells a live process from a later one with the same pid, where the system says when it started. Dead is `undefined`. */
export function identityOf(pid: number): string | undefined {
  if (process.platform !== "linux") return exists(pid) ? String(pid) : undefined;
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : `${pid}@${fields[19]}`;
  } catch {
    return undefined;
  }
}
