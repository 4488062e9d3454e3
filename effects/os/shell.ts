import { delimiter, join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { createLocalBashOperations, type ExtensionAPI, SettingsManager } from "@earendil-works/pi-coding-agent";
import { LIMITS } from "../../reducers/limits.ts";
import { clipStart, formatDuration } from "../../reducers/text.ts";
import { MAX_DELAY_MS } from "./clock.ts";
import { agentDir } from "./paths.ts";
import { messageOf, withoutControls } from "./text.ts";
import { withWatchdog } from "./watchdog.ts";

export type ShellSettings = Pick<ReturnType<ExtensionAPI["getSettings"]>, "shellPath" | "shellCommandPrefix">;

export interface ShellOptions {
  cwd: string;
  timeoutMs: number;
  /** Whether its background jobs end with it. */
  endsJobs?: boolean;
  signal?: AbortSignal;
  env?: Record<string, string>;
  /** Pi's, which say what shell to use and what to run before each command. */
  settings: ShellSettings;
  /** Takes all of the output, piece by piece. */
  onOutput?(text: string): void;
}

export interface ShellResult {
  /** Absent on success. Otherwise a phrase such as "exited with status 1". */
  failure?: string;
  exitCode?: number;
  /** The end of stdout and stderr together. */
  output: string;
}

/** Runs a command of the user's in Pi's shell. An abort, the timeout or the death of Pi ends its whole process tree. */
export async function runShell(command: string, options: ShellOptions): Promise<ShellResult> {
  const { cwd, timeoutMs, signal } = options;
  const { shellCommandPrefix: prefix, shellPath: written } = options.settings;
  const shellPath = SettingsManager.inMemory({ shellPath: written }).getShellPath();
  const decoder = new StringDecoder();
  let output = "";
  const onData = (data: Buffer): void => {
    const text = decoder.write(data);
    options.onOutput?.(text);
    output = clipStart(output + text, LIMITS.checkOutputChars);
  };
  // Pi's own tools find its downloaded programs this way too.
  const pathKey = Object.keys(process.env).find((key) => key.toLowerCase() === "path") ?? "PATH";
  const env = {
    ...process.env,
    [pathKey]: [join(agentDir(), "bin"), process.env[pathKey]].join(delimiter),
    ...options.env,
  };
  const timeout = Math.min(timeoutMs, MAX_DELAY_MS) / 1000;
  let exitCode: number | undefined;
  const failure = await withWatchdog(
    prefix ? `${prefix}\n${command}` : command,
    options.endsJobs ?? false,
    (watched, mark) =>
      createLocalBashOperations({ shellPath }).exec(watched, cwd, {
        onData,
        signal,
        timeout,
        env: { ...env, ...mark },
      }),
  ).then(
    (ended) => {
      exitCode = ended.exitCode ?? undefined;
      return exitCode === 0 ? undefined : `exited with status ${ended.exitCode}`;
    },
    (error: unknown) => {
      if (signal?.aborted) return "was cancelled";
      const message = messageOf(error);
      return message.startsWith("timeout:")
        ? `timed out after ${formatDuration(timeoutMs)}`
        : `could not run: ${message}`;
    },
  );
  return { failure, exitCode, output: withoutControls(output).trim() };
}
