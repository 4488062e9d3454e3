// A process can leave its group and its session, but takes its environment along. So an owner marks what it starts
// with a variable of a unique name, and that, or descent from a marked process, is the proof for ending one.

import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { getShellConfig } from "@earendil-works/pi-coding-agent";
import { exists, identityOf, killTree, onShell, outputOf, procFile, signal, statFields } from "./processes.ts";

interface Listed {
  pid: number;
  parent: number;
  group: number;
  isMarked: boolean;
  command(): string;
}

const ROUNDS = 3;
const TIDY_MS = 500;

export const newMark = (): string => `WEFT_OWNER_${randomUUID().replaceAll("-", "")}`;

function listProcesses(mark: string): Listed[] {
  if (process.platform === "linux") {
    return readdirSync("/proc").flatMap((name) => {
      const [, parent, group] = (Number(name) > 0 && statFields(name)) || [];
      const command = (): string => procFile(name, "cmdline").replaceAll("\0", " ").trim();
      if (!Number(group)) return [];
      const isMarked = procFile(name, "environ").includes(`${mark}=`);
      return [{ pid: Number(name), parent: Number(parent), group: Number(group), isMarked, command }];
    });
  }
  // Git Bash has a /proc of its own, with each process's id in Windows.
  const script = `for f in $(env -u ${mark} grep -lsa ${mark}= /proc/[0-9]*/environ); do echo "$(cat \${f%environ}winpid) 0 0 $(cat \${f%environ}exename) ${mark}="; done`;
  const listing =
    process.platform === "win32"
      ? outputOf(getShellConfig().shell, ["-c", script])
      : outputOf("/bin/ps", ["-axEww", "-o", "pid=,ppid=,pgid=,command="]);
  return [...listing.matchAll(/^\s*(\d+)\s+(\d+)\s+(\d+) (.*)/gm)].map(([, pid, parent, group, rest = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    isMarked: rest.includes(`${mark}=`),
    // The environment follows the command, and must not be shown.
    command: () => rest.replace(/ \w+=.*/, ""),
  }));
}

/** Others attach to these, and what they then start has the mark too. */
const SHARED_SERVER = /^(\S*\/)?(tmux|screen|zellij)\b/i;

function withFollowers(leaders: readonly Listed[], all: readonly Listed[]): Set<Listed> {
  const found = new Set(leaders);
  for (const { pid } of found)
    for (const other of all) if (other.parent === pid || other.group === pid) found.add(other);
  return found;
}

function findOwned(mark: string, groups: readonly number[], spared: number): Listed[] {
  const all = listProcesses(mark).filter(({ pid }) => pid !== process.pid && pid !== spared);
  const owned = [
    ...withFollowers(
      all.filter(({ isMarked, group }) => isMarked || groups.includes(group)),
      all,
    ),
  ];
  const shared = withFollowers(
    owned.filter(
      ({ pid, group, command }) => pid === group && !groups.includes(group) && SHARED_SERVER.test(command()),
    ),
    all,
  );
  return owned.filter((one) => !shared.has(one));
}

/** Asks the jobs that have been left running to end, so that they can tidy up. Returns their commands. */
export async function stopJobs(mark: string, groups: readonly number[]): Promise<string[]> {
  const found = findOwned(mark, groups, process.pid);
  const parents = new Set([process.pid, ...found.map(({ pid }) => pid)]);
  const jobs = found.filter(({ parent }) => !parents.has(parent)).map(({ command }) => command());
  if (process.platform === "win32" || jobs.length === 0) return jobs;
  for (const { pid } of found) signal(pid, "SIGTERM");
  for (let waitedMs = 0; waitedMs < TIDY_MS && found.some(({ pid }) => identityOf(pid)); waitedMs += 20)
    await sleep(20);
  return jobs.filter(Boolean);
}

/** Kills what has the `mark` or is in one of the `groups`. */
export function endOwned(mark: string, groups: readonly number[], spared = process.pid): void {
  // One may have started another meanwhile.
  for (let round = 0; round < ROUNDS; round++) {
    const found = findOwned(mark, round === 0 ? groups : [], spared);
    if (found.length === 0) break;
    for (const { pid } of found) process.platform === "win32" ? killTree(pid) : signal(pid, "SIGKILL");
  }
  for (const pid of groups) killTree(pid);
}

/** Whether a command's words say that it puts something beyond its own process group, or in the background. */
const namesJob = (command: string): boolean =>
  /(?<![&>|<])&(?![&>])|\b(nohup|setsid|disown|tmux|screen|systemd-run|crontab)\b|detached|Popen/.test(command);

/** Call it before a tool runs, and what it returns afterwards: that says whether its command may have left a job running. */
export function watchForJobs({ command }: { command?: unknown }): () => boolean {
  if (typeof command !== "string") return () => false;
  const groups: number[] = [];
  const stopWatching = onShell(command, (pid) => groups.push(pid));
  return () => {
    stopWatching();
    return namesJob(command) || groups.some((pid) => exists(-pid));
  };
}
