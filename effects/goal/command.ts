import { runShell, type ShellResult } from "../os/shell.ts";
import type { Uses } from "../session/session.ts";
import { CheckOutput } from "./check-output.ts";

export interface Run {
  signal: AbortSignal;
  /** Returns what takes the output of the next run. */
  follow?(): (output: string) => void;
  /** With a file for all of the output, the result has the lines that say what failed. */
  log?: string;
}

/** Runs the user's check or score command. Its background jobs end with it. */
export async function runCommand(
  { pi, ctx, settings }: Uses<"pi" | "ctx" | "settings">,
  command: string,
  { signal, follow, log }: Run,
): Promise<Pick<ShellResult, "failure" | "output"> & { log?: string }> {
  const show = follow?.();
  const kept = log === undefined ? undefined : new CheckOutput(log);
  const { failure, output } = await runShell(command, {
    cwd: ctx.cwd,
    timeoutMs: settings.goal.verifyTimeoutMs,
    signal,
    endsJobs: true,
    settings: pi.getSettings(),
    onOutput(text) {
      kept?.add(text);
      show?.(text);
    },
  });
  return { failure, output, ...(await kept?.finish(output)) };
}
