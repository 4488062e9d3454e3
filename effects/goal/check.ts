import { join } from "node:path";
import type { CheckResult } from "../../machines/goal/decide-verification.ts";
import type { Goal } from "../../machines/state.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Store } from "../log/store.ts";
import { runShell } from "../os/shell.ts";
import type { Uses } from "../session/session.ts";
import { findEdits } from "./check-edits.ts";
import { CheckOutput } from "./check-output.ts";

/** Looks for edits to the check and to protected files, and then runs the user's `--verify` command. */
export async function runCheck(
  { pi, ctx, settings }: Uses<"pi" | "ctx" | "settings">,
  store: Store,
  recorder: Recorder,
  { goal, logFolder, show }: { goal: Goal; logFolder: string; show(output: string): void },
  signal: AbortSignal,
): Promise<CheckResult> {
  const latest = await recorder.checkpoint();
  const found = await findEdits(ctx, store.state, recorder);
  const { verify, protect } = goal.options;
  const isBreached = protect && (!found.edits || found.protectedFiles?.length);
  if (verify === undefined || isBreached || signal.aborted) return { ...found, output: "" };

  const kept = new CheckOutput(join(logFolder, `check-${goal.id}-${goal.claim?.number}.log`));
  const { failure, output } = await recorder.during(() =>
    runShell(verify, {
      cwd: ctx.cwd,
      timeoutMs: settings.goal.verifyTimeoutMs,
      signal,
      endsJobs: true,
      settings: pi.getSettings(),
      onOutput(text) {
        kept.add(text);
        show(text);
      },
    }),
  );
  return { ...found, failure, checkpoint: latest?.number, ...(await kept.finish(output)) };
}
