import { Refusal } from "../../machines/decision.ts";
import { baselineOf } from "../../machines/goal/noise.ts";
import { meetsTarget, scoreCommandOf } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { meanOf, startScore } from "../../reducers/goal/score.ts";
import type { Baseline } from "../../reducers/goal/score-schema.ts";
import { formatScore } from "../../reducers/goal/score-text.ts";
import { listed } from "../../reducers/text.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Uses } from "../session/session.ts";
import { frozenFiles } from "./check-edits.ts";
import { isTestFile } from "./check-files.ts";
import { measure } from "./measure.ts";
/** Measures the files as they are, before a goal with a score begins. Whatever would keep it from working is refused here. */
export async function measureBaseline(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  recorder: Recorder,
  options: GoalOptions,
  signal: AbortSignal,
): Promise<Baseline | Refusal> {
  const command = scoreCommandOf(options) ?? "";
  const before = await recorder.listFiles();
  if (typeof before === "string")
    return new Refusal(
      "not_recorded",
      `A goal with a score needs Weft's record of the files, to take trials back. ${before}`,
    );
  if (session.ctx.mode === "tui") session.user.notify("Measuring the baseline. Escape calls it off.");
  const measured = await measure(session, { command }, { signal, follow: () => () => {} }, baselineOf);
  if (signal.aborted) return new Refusal("cancelled", "The baseline was not measured, so no goal has begun.");
  if ("cause" in measured) return new Refusal("no_baseline", `The baseline cannot be measured. ${measured.cause}`);
  const { verdict, unit } = measured;
  const after = await recorder.listFiles();
  const { store } = recorder.scanner;
  const outputs =
    typeof after === "string" ? [] : (await store.changes(before.tree, after.tree)).map(({ path }) => path);
  const { isNamed } = await frozenFiles(session.ctx, recorder, options, before.tree);
  const frozen = before.recorded.filter((path) => isNamed(path) && !outputs.includes(path));
  // The scripts that the commands run matter most, and tests are many.
  frozen.sort((a, b) => Number(isTestFile(a)) - Number(isTestFile(b)));
  const baseline = {
    ...verdict,
    unit,
    frozen: frozen.slice(0, 20),
    frozenCount: frozen.length,
    outputs: listed(outputs),
  };
  const value = meanOf(verdict.runs);
  if (!meetsTarget(options, value)) return baseline;
  const shown = (score: number): string => formatScore(startScore(baseline), score);
  return new Refusal(
    "target_met",
    `The target of ${shown(options.target ?? 0)} is met already: the score is ${shown(value)}.`,
  );
}
