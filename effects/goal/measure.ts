import { inUnit, readScore } from "../../reducers/goal/read-score.ts";
import { clip, oneLine } from "../../reducers/text.ts";
import { runShell } from "../os/shell.ts";
import type { Uses } from "../session/session.ts";

type Session = Uses<"pi" | "ctx" | "settings">;

export interface Runner {
  signal: AbortSignal;
  /** Returns what takes the output of the next run. */
  follow(): (output: string) => void;
}

/** `cause` is a sentence. */
export interface Failure {
  cause: string;
  output: string;
}

/** Runs one of the user's commands for a goal with a score. */
export async function runForGoal(
  { pi, ctx, settings }: Session,
  command: string,
  { signal, follow }: Runner,
): Promise<{ cause?: string; output: string }> {
  const { failure, output } = await runShell(command, {
    cwd: ctx.cwd,
    timeoutMs: settings.goal.verifyTimeoutMs,
    signal,
    endsJobs: true,
    settings: pi.getSettings(),
    onOutput: follow(),
  });
  return { cause: failure && `\`${oneLine(command, 200)}\` ${failure}.`, output };
}

/** Runs the score command until `judge` has an answer. All runs are in `unit`, or else in that of the first. */
export async function measure<Verdict>(
  session: Session,
  { command, unit: known }: { command: string; unit?: string },
  runner: Runner,
  judge: (runs: readonly number[]) => Verdict | undefined,
): Promise<{ verdict: Verdict; runs: number[]; unit: string } | Failure> {
  const runs: number[] = [];
  for (let unit = known; ; ) {
    const { cause, output } = await runForGoal(session, command, runner);
    const line = output.slice(output.lastIndexOf("\n") + 1).trim();
    const lastLine = line ? `Its last line is "${clip(line, 200)}"` : "It printed nothing";
    if (cause) return { cause: `${cause} ${lastLine}.`, output };
    const reading = readScore(line);
    const name = `\`${oneLine(command, 200)}\``;
    if (!reading)
      return {
        cause: `${name} gave no score. ${lastLine}, and the last line must be one number, such as 120, 1.5 ms or size=42.`,
        output,
      };
    unit ??= reading.unit;
    const value = inUnit(reading, unit);
    if (value === undefined)
      return { cause: `${name} has changed its unit. ${lastLine}, and the score is in "${unit}".`, output };
    runs.push(value);
    const verdict = judge(runs);
    if (verdict !== undefined) return { verdict, runs, unit };
  }
}
