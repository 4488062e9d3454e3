import { type ChildProcess, spawn } from "node:child_process";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import type { FromHost, Progress } from "../child/protocol.ts";
import { HOST_MARK } from "../child/protocol.ts";
import { newMark } from "../os/owned.ts";
import { agentDir, isFolder } from "../os/paths.ts";
import { piCommand } from "../pi/executable.ts";

/** Something that a host has said or done. */
export type HostSignal = FromHost | { type: "exit"; cause: string };

/**
 * A host process and what is known of it. It outlives `/reload`, so it holds data and no behaviour:
 * code kept here would go stale.
 */
export interface HostHandle {
  readonly child: ChildProcess;
  /** Is told of each addition to `backlog`. It is absent during a reload. */
  listener: (() => void) | undefined;
  readonly backlog: HostSignal[];
  /** The launches that it runs, each with its last progress and its end, until the log has that. */
  readonly launches: Map<string, { progress?: Progress; end?: HostSignal }>;
  /** Whether it runs a writer. */
  exclusive: boolean;
  /** The working folder that extensions in it have seen. They may have kept it, so it never changes. */
  folder?: string;
  groups: number[];
  /** The variable that all its processes have. */
  readonly mark: string;
}

const ENTRY = fileURLToPath(new URL("../child/host.ts", import.meta.url));
const BARE_PI = ["--mode", "rpc", "--no-session", "--no-approve", "--no-themes", "-ne", "-ns", "-np", "-nc"];
const KEPT_STDERR_CHARS = 1000;

export function spawnHost(): HostHandle {
  const [command = "", ...args] = piCommand();
  const mark = newMark();
  const child = spawn(command, [...args, ...BARE_PI, "-e", ENTRY], {
    // Relative paths and commands in Pi's configuration mean what they do here.
    cwd: isFolder(process.cwd()) ? undefined : homedir(),
    env: { ...process.env, PI_SUBAGENT_DEPTH: "1", PI_CODING_AGENT_DIR: agentDir(), [HOST_MARK]: mark, [mark]: "1" },
    // Pi leaves when its stdin closes. Its own group keeps Ctrl+C in the terminal away from it.
    stdio: ["pipe", "ignore", "pipe", "ipc"],
    // On Windows that would leave it without a console, and each program that it runs would open a window.
    detached: process.platform !== "win32",
    windowsHide: true,
  });
  const handle: HostHandle = {
    child,
    listener: undefined,
    backlog: [],
    launches: new Map(),
    exclusive: false,
    groups: [],
    mark,
  };
  const signal = (one: HostSignal): void => {
    handle.backlog.push(one);
    handle.listener?.();
  };
  let stderr = "";
  child.stdin?.on("error", () => {});
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-KEPT_STDERR_CHARS);
  });
  child.on("message", (message) => signal(message as FromHost));
  child.on("error", (error) => signal({ type: "exit", cause: `Its host process could not run: ${error.message}` }));
  child.on("exit", (status, killedBy) => {
    const cause = (): string =>
      `Its host process ended (${killedBy ?? `status ${status}`}). ${killedBy ? "" : stderr}`.trim();
    // Its last messages may still be in the pipe.
    setImmediate(() => signal({ type: "exit", cause: cause() }));
  });
  return handle;
}
