import { join } from "node:path";
import type { CheckResult } from "../../machines/goal/decide-verification.ts";
import type { Goal } from "../../machines/state.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Store } from "../log/store.ts";
import type { Uses } from "../session/session.ts";
import { findEdits } from "./check-edits.ts";
import { type Run, runCommand } from "./command.ts";

/** Looks for edits to the check and to protected files, and then runs the user's `--verify` command. */
export async function runCheck(
  session: Uses<"pi" | "ctx" | "settings">,
  store: Store,
  recorder: Recorder,
  { goal, logFolder, ...run }: Run & { goal: Goal; logFolder: string },
): Promise<CheckResult> {
  const latest = await recorder.checkpoint();
  const found = await findEdits(session.ctx, store.state, recorder);
  const { verify, protect } = goal.options;
  const isBreached = protect && (!found.edits || found.protectedFiles?.length);
  if (verify === undefined || isBreached || run.signal.aborted) return { ...found, output: "" };

  const log = join(logFolder, `check-${goal.id}-${goal.claim?.number}.log`);
  const result = await recorder.during(() => runCommand(session, verify, { ...run, log }));
  return { ...found, ...result, checkpoint: latest?.number };
}
