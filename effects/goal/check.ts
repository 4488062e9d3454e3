import { runShell, type ShellResult } from "../os/shell.ts";
import type { Uses } from "../session/session.ts";

/** Runs the user's `--verify` command. */
export const runCheck = (
  { pi, ctx, settings }: Uses<"pi" | "ctx" | "settings">,
  command: string,
  signal: AbortSignal,
): Promise<ShellResult> =>
  runShell(command, {
    cwd: ctx.cwd,
    timeoutMs: settings.goal.verifyTimeoutMs,
    signal,
    endsJobs: true,
    shellPath: pi.getSettings().shellPath,
  });
