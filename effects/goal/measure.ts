import { scoreCommandOf } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { inUnit, readScore } from "../../reducers/goal/read-score.ts";
import { clip, oneLine } from "../../reducers/text.ts";
import { runShell } from "../os/shell.ts";
import type { Uses } from "../session/session.ts";
import { CheckOutput } from "./check-output.ts";

type Session = Uses<"pi" | "ctx" | "settings">;

export interface Runner {
  options: GoalOptions;
  signal: AbortSignal;
  /** Returns what takes the output of the next run. */
  follow?(): (output: string) => void;
  /** Where the check's whole output goes. */
  log?: string;
}

export interface Measured<Verdict> {
  verdict: Verdict;
  runs: number[];
  unit: string;
}

/** `cause` is a sentence. */
export interface Failure {
  cause: string;
  output: string;
  log?: string;
}

async function run(
  { pi, ctx, settings }: Session,
  command: string,
  { signal, follow }: Runner,
  kept?: CheckOutput,
): Promise<{ cause?: string; output: string }> {
  const show = follow?.();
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
  return { cause: failure && `\`${oneLine(command, 200)}\` ${failure}.`, output };
}

/** Runs the `--verify` command, if there is one. Yields nothing if it passes. */
export async function runVerify(session: Session, runner: Runner): Promise<Failure | undefined> {
  const { options, log } = runner;
  if (options.verify === undefined) return undefined;
  const kept = log === undefined ? undefined : new CheckOutput(log);
  const { cause, output } = await run(session, options.verify, runner, kept);
  const excerpt = await kept?.finish(output);
  return cause ? { cause, output, ...excerpt } : undefined;
}

/** Runs the score command until `judge` has an answer. All runs are in the `known` unit, or else in that of the first. */
export async function measure<Verdict>(
  session: Session,
  runner: Runner,
  known: string | undefined,
  judge: (runs: readonly number[]) => Verdict | undefined,
): Promise<Measured<Verdict> | Failure> {
  const command = scoreCommandOf(runner.options) ?? "";
  const name = `\`${oneLine(command, 200)}\``;
  const runs: number[] = [];
  for (let unit = known; ; ) {
    const { cause, output } = await run(session, command, runner);
    const line = output.slice(output.lastIndexOf("\n") + 1).trim();
    const lastLine = line ? `Its last line is "${clip(line, 200)}"` : "It printed nothing";
    if (cause) return { cause: `${cause} ${lastLine}.`, output };
    const reading = readScore(line);
    if (!reading)
      return {
        cause: `${name} gave no score. ${lastLine}, and the last line must be one number, such as 120, 1.5 ms or size=42.`,
        output,
      };
    // `wc` and `du` print the name of what they have measured.
    if (/[./]/.test(reading.unit) && command.split(/\s+/).includes(reading.unit)) reading.unit = "";
    unit ??= reading.unit;
    const value = inUnit(reading, unit);
    if (value === undefined)
      return { cause: `${name} has changed its unit. ${lastLine}, and the score is in "${unit}".`, output };
    runs.push(value);
    const verdict = judge(runs);
    if (verdict !== undefined) return { verdict, runs, unit };
  }
}
