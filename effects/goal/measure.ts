import { scoreCommandOf } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { inUnit, readScore } from "../../reducers/goal/read-score.ts";
import { clip, oneLine } from "../../reducers/text.ts";
import type { Uses } from "../session/session.ts";
import { type Run, runCommand } from "./command.ts";

type Session = Uses<"pi" | "ctx" | "settings">;

export interface Runner extends Run {
  options: GoalOptions;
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

const quotedCommand = (command: string): string => `\`${oneLine(command, 200)}\``;

/** Runs the `--verify` command, if there is one. Yields nothing if it passes. */
export async function runVerify(session: Session, runner: Runner): Promise<Failure | undefined> {
  const { verify } = runner.options;
  if (verify === undefined) return undefined;
  const { failure, ...output } = await runCommand(session, verify, runner);
  return failure ? { cause: `${quotedCommand(verify)} ${failure}.`, ...output } : undefined;
}

/** Runs the score command until `judge` has an answer. All runs are in the `known` unit, or else in that of the first. */
export async function measure<Verdict>(
  session: Session,
  runner: Runner,
  known: string | undefined,
  judge: (runs: readonly number[]) => Verdict | undefined,
): Promise<Measured<Verdict> | Failure> {
  const command = scoreCommandOf(runner.options) ?? "";
  const name = quotedCommand(command);
  const runs: number[] = [];
  for (let unit = known; ; ) {
    const { failure, output } = await runCommand(session, command, { ...runner, log: undefined });
    const line = output.slice(output.lastIndexOf("\n") + 1).trim();
    const lastLine = line ? `Its last line is "${clip(line, 200)}"` : "It printed nothing";
    if (failure) return { cause: `${name} ${failure}. ${lastLine}.`, output };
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
