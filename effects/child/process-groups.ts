import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { endOwned, newMark, stopJobs } from "../os/owned.ts";
import { exists } from "../os/processes.ts";
import { send } from "./channel.ts";
import { HOST_MARK } from "./protocol.ts";

/** Shell commands lead process groups of their own, which neither a signal to the host nor its death would reach. */
const groups = new Set<number>();

let hasStartedAny = false;

const isAlive = (pid: number): boolean => exists(process.platform === "win32" ? pid : -pid);

const tellParent = (): void => send({ type: "groups", pids: [...groups] });

/** Forgets groups without members, before the system can give their ids to somebody else. */
export function pruneGroups(): void {
  const before = groups.size;
  for (const pid of groups) if (!isAlive(pid)) groups.delete(pid);
  if (groups.size !== before) tellParent();
}

/** Reports every process group that anything in this host starts, so that either side can end it. */
export function trackProcessGroups(): void {
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    hasStartedAny = true;
    child.once("spawn", () => {
      if (child.pid === undefined || !isAlive(child.pid)) return;
      groups.add(child.pid);
      tellParent();
    });
    child.once("exit", pruneGroups);
  });
}

const mark = (): string => process.env[HOST_MARK] ?? newMark();

/** Ends all that has been started here. */
export function endProcesses(): void {
  if (!hasStartedAny) return;
  pruneGroups();
  endOwned(mark(), [...groups]);
  if (groups.size > 0) send({ type: "groups", pids: [] });
  groups.clear();
  hasStartedAny = false;
}

/** Returns the commands of the jobs that were still in the background. */
export const stopBackgroundJobs = async (): Promise<string[]> => (hasStartedAny ? stopJobs(mark(), [...groups]) : []);
