import { execFile } from "node:child_process";

export interface GitOptions {
  env?: Record<string, string>;
  signal?: AbortSignal;
  /** Paths for a command that is given `-z --stdin`. */
  paths?: readonly string[];
  /** Exit statuses besides 0 that are answers, not failures. */
  accept?: number[];
  /** Output past this is dropped, and Git is ended. */
  maxBytes?: number;
}

/** Set when Pi runs inside a Git hook. They would point every command at the user's own index. */
const REDIRECTIONS = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

/** Runs the `git` on PATH without a shell. A failure throws Git's own words. */
export function git(cwd: string, args: string[], options: GitOptions = {}): Promise<string> {
  const { signal, accept = [], maxBytes } = options;
  const env = { ...process.env, ...REDIRECTIONS, GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", ...options.env };
  return new Promise((resolve, reject) => {
    const settings = { cwd, env, signal, maxBuffer: maxBytes ?? 2 ** 29 - 64, windowsHide: true };
    execFile("git", args, settings, (error, stdout, stderr) => {
      const wasCut = maxBytes !== undefined && error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      if (!error || wasCut || accept.includes(Number(error.code))) resolve(stdout);
      else reject(new Error(stderr.trim() || error.message));
    })
      .stdin?.on("error", () => {})
      .end(options.paths?.map((path) => `${path}\0`).join(""));
  });
}

/** Splits the output of a command that was given `-z`. */
export const nulSeparated = (output: string): string[] => output.split("\0").filter(Boolean);

export const untrackedFiles = async (root: string): Promise<string[]> =>
  nulSeparated(await git(root, ["ls-files", "-z", "--others", "--exclude-standard"]));
