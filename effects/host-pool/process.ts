import { type ChildProcess, spawn } from "node:child_process";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import type { FromHost, Progress } from "../child/protocol.ts";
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
}

const ENTRY = fileURLToPath(new URL("../child/host.ts", import.meta.url));
const BARE_PI = ["--mode", "rpc", "--no-session", "--no-approve", "--no-themes", "-ne", "-ns", "-np", "-nc"];
const KEPT_STDERR_CHARS = 1000;

export function spawnHost(): HostHandle {
  const [command = "", ...args] = piCommand();
  const child = spawn(command, [...args, ...BARE_PI, "-e", ENTRY], {
    // It keeps no project folder open, and reads no project's files.
    cwd: homedir(),
    env: { ...process.env, PI_SUBAGENT_DEPTH: "1" },
    // Pi leaves when its stdin closes. Its own group keeps Ctrl+C in the terminal away from it.
    stdio: ["pipe", "ignore", "pipe", "ipc"],
    detached: true,
    windowsHide: true,
  });
  const handle: HostHandle = {
    child,
    listener: undefined,
    backlog: [],
    launches: new Map(),
    exclusive: false,
    groups: [],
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
