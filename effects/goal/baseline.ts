import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../machines/decision.ts";
import { baselineOf } from "../../machines/goal/noise.ts";
import { meetsTarget } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { meanOf, startScore } from "../../reducers/goal/score.ts";
import type { Baseline } from "../../reducers/goal/score-schema.ts";
import { formatScore } from "../../reducers/goal/score-text.ts";
import { listed } from "../../reducers/text.ts";
import { statsAt } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { select } from "../os/batches.ts";
import { FILE_TIME_LAG_MS } from "../os/clock.ts";
import type { Uses } from "../session/session.ts";
import { frozenFiles } from "./check-edits.ts";
import { isTestFile } from "./check-files.ts";
import type { Failure, Measured, Runner } from "./measure.ts";
import { measure, runVerify } from "./measure.ts";

type Session = Uses<"pi" | "ctx" | "settings" | "user">;

/** Runs the check and the score command, and finds the recorded files that were written meanwhile. */
async function runBoth<Verdict>(
  session: Session,
  recorder: Recorder,
  runner: Runner,
  judge: (runs: readonly number[]) => Verdict | undefined,
): Promise<{ failsCheck?: true; measured: Measured<Verdict> | Failure; written: string[] }> {
  // A file's time is coarse, and one that was saved just before must not pass for written.
  await sleep(FILE_TIME_LAG_MS);
  const since = Date.now() - FILE_TIME_LAG_MS;
  const failsCheck = (await runVerify(session, runner)) && true;
  const measured = await measure(session, runner, undefined, judge);
  const listing = await recorder.listFiles();
  const isWritten = async (path: string): Promise<boolean> =>
    ((await statsAt(recorder.root, path))?.ctimeMs ?? 0) > since;
  return {
    failsCheck,
    measured,
    written: await select(typeof listing === "string" ? [] : listing.recorded, isWritten),
  };
}

/** Measures the files as they are, before a goal with a score begins. Whatever would keep it from working is refused here. */
export async function measureBaseline(
  session: Session,
  recorder: Recorder,
  options: GoalOptions,
  signal: AbortSignal,
): Promise<Baseline | Refusal> {
  const before = await recorder.listFiles();
  if (typeof before === "string")
    return new Refusal(
      "not_recorded",
      `A goal with a score needs Weft's record of the files, to take trials back. ${before}`,
    );
  if (session.ctx.mode === "tui") session.user.notify("Measuring the baseline. Escape calls it off.");
  const runner = { options, signal };
  const { failsCheck, measured, written } = await runBoth(session, recorder, runner, baselineOf);
  if (signal.aborted) return new Refusal("cancelled", "The baseline was not measured, so no goal has begun.");
  if ("cause" in measured) return new Refusal("no_baseline", `The baseline cannot be measured. ${measured.cause}`);
  // What the commands write, they write again. What the user has saved meanwhile, they do not.
  const again = written.length > 0 ? (await runBoth(session, recorder, runner, () => true)).written : [];
  const outputs = listed(written.filter((path) => again.includes(path)));
  const after = await recorder.listFiles();
  const { isNamed } = await frozenFiles(session.ctx, recorder, options, before.tree);
  const frozen = before.recorded.filter((path) => isNamed(path) && !outputs.includes(path));
  // The scripts that the commands run matter most, and tests are many.
  frozen.sort((a, b) => Number(isTestFile(a)) - Number(isTestFile(b)));
  const baseline: Baseline = {
    ...measured.verdict,
    unit: measured.unit,
    tree: typeof after !== "string" && outputs.length === written.length ? after.tree : before.tree,
    failsCheck,
    frozen: frozen.slice(0, 20),
    frozenCount: frozen.length,
    outputs,
  };
  const value = meanOf(baseline.runs);
  if (failsCheck || !meetsTarget(options, value)) return baseline;
  const shown = (score: number): string => formatScore(startScore(baseline), score);
  return new Refusal(
    "target_met",
    `The target of ${shown(options.target ?? 0)} is met already: the score is ${shown(value)}.`,
  );
}
