import { execFile } from "node:child_process";
import { constants, setPriority } from "node:os";
import { select } from "../os/batches.ts";
import { tickLimiter } from "../os/tick-limiter.ts";
import { statsAt } from "./paths.ts";

export interface GitOptions {
  env?: Record<string, string | undefined>;
  signal?: AbortSignal;
  /** Records for a command that is given `-z --stdin`. */
  records?: readonly string[];
  input?: string | Buffer;
  /** Exit statuses besides 0 that are answers, not failures. */
  accept?: number[];
  /** Output past this is dropped, and Git is ended. */
  maxBytes?: number;
}

/** Set when Pi runs inside a Git hook. They would point every command at the user's own repository. */
const REDIRECTIONS = Object.fromEntries(
  ["DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX"].map((name) => [
    `GIT_${name}`,
    undefined,
  ]),
);

/** Starting a process blocks this one for a few milliseconds. */
const admit = tickLimiter(1);

/** Git takes every core for a large checkout. */
function yieldToTerminal(pid: number | undefined): void {
  try {
    if (pid) setPriority(pid, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // It has ended already, or Pi's own priority is lower still.
  }
}

/** Runs the `git` on PATH without a shell. A failure throws Git's own words. */
export async function runGit(
  cwd: string,
  args: readonly string[],
  options: GitOptions = {},
): Promise<{ output: Buffer; status: number }> {
  const { signal, accept = [], maxBytes, records, input } = options;
  const env = { ...process.env, ...REDIRECTIONS, GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", ...options.env };
  const settings = { cwd, env, signal, maxBuffer: maxBytes ?? 2 ** 29 - 64, windowsHide: true };
  await admit();
  return new Promise((resolve, reject) => {
    const child = execFile("git", args, { ...settings, encoding: "buffer" }, (error, output, stderr) => {
      const wasCut = maxBytes !== undefined && error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      const status = !error || wasCut ? 0 : Number(error.code);
      const cause = error?.code === "ENOENT" ? `git is not on the PATH, or ${cwd} is gone` : error?.message;
      if (status === 0 || accept.includes(status)) resolve({ output, status });
      else reject(new Error(stderr.toString().trim() || cause));
    });
    yieldToTerminal(child.pid);
    child.stdin?.on("error", () => {}).end(records?.length ? `${records.join("\0")}\0` : input);
  });
}

export const git = async (cwd: string, args: readonly string[], options?: GitOptions): Promise<string> =>
  (await runGit(cwd, args, options)).output.toString();

/** Splits the output of a command that was given `-z`. */
export const nulSeparated = (output: string): string[] => output.split("\0").filter(Boolean);

export const gitList = async (root: string, ...args: string[]): Promise<string[]> =>
  nulSeparated(await git(root, args));

export const untrackedFiles = (root: string): Promise<string[]> =>
  gitList(root, "ls-files", "-z", "--others", "--exclude-standard");

export const differingFrom = (root: string, commit: string): Promise<string[]> =>
  gitList(root, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=none", commit, "--");

/** The commit at HEAD, if there is one yet. */
export async function headOf(root: string): Promise<string | undefined> {
  return (await git(root, ["rev-parse", "--quiet", "--verify", "HEAD^{commit}"], { accept: [1] })).trim() || undefined;
}

/** The commit and the branch at HEAD, as far as there are any. */
export async function positionOf(root: string): Promise<{ head?: string; branch?: string }> {
  const { output, status } = await runGit(root, ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"], {
    accept: [128],
  });
  // Before the first commit there is only a branch.
  const unborn = status === 0 ? "" : await git(root, ["symbolic-ref", "--quiet", "HEAD"], { accept: [1, 128] });
  const [head, ref = ""] = status === 0 ? output.toString().split("\n") : [undefined, unborn.trim()];
  return { head, branch: /^refs\/heads\/(.+)/.exec(ref)?.[1] };
}

/** Absolute paths of files in a repository's Git folder, such as `index`. */
export async function gitPaths(root: string, ...names: string[]): Promise<string[]> {
  const args = ["rev-parse", "--path-format=absolute", ...names.flatMap((name) => ["--git-path", name])];
  return (await git(root, args)).trim().split("\n");
}

/** The files whose changes the user has told Git to overlook. */
async function overlookedFiles(root: string): Promise<string[]> {
  const tagged = await git(root, ["-c", "core.fsmonitor=false", "ls-files", "-z", "-v"]);
  const files = [...tagged.matchAll(/(?:^|\0)[a-zS] ([^\0]+)/g)].map(([, path = ""]) => path);
  // A sparse checkout marks its absent files in the same way.
  return select(files, async (path) => !!(await statsAt(root, path)));
}

/** The files that may differ from HEAD, or are untracked and not ignored. */
export async function uncommittedFiles(root: string): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all"];
  const [status, overlooked] = await Promise.all([
    gitList(root, "-c", "core.fsmonitor=false", ...args),
    overlookedFiles(root),
  ]);
  return [...status.map((line) => line.slice(3)), ...overlooked];
}
