import type { Wait } from "../../reducers/goal/reduce.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clipStart, formatDuration, quoted } from "../../reducers/text.ts";
import { type Clock, sleepOn } from "../os/clock.ts";
import type { ShellResult } from "../os/shell.ts";
import type { Services } from "./services.ts";

/** A command that is not there, or that the shell cannot read. Waiting will not mend that. */
const cannotRun = ({ exitCode, output }: ShellResult): boolean =>
  exitCode === 126 || /^\S*sh: .*(command not found|syntax error|unexpected EOF)/im.test(output);

/** Lets a wait pass, polling its command if it has one. Returns what the model is told, if the wait was its own. */
export async function passWait(
  clock: Clock,
  services: Pick<Services, "poll">,
  { since, until, command, reason }: Wait,
  signal: AbortSignal,
): Promise<string | undefined> {
  let last: ShellResult | undefined;
  const isSettled = (): boolean => !!last && (!last.failure || cannotRun(last));
  const left = (): number => until - clock.now();
  let delayMs: number = command ? LIMITS.pollFirstMs : left();
  while ((left() > 0 || (command && !last)) && !isSettled() && !signal.aborted) {
    await sleepOn(clock, Math.min(delayMs, left()), signal);
    if (!command || signal.aborted) continue;
    const timeoutMs = Math.min(Math.max(left(), LIMITS.pollFirstMs), LIMITS.pollTimeoutMs);
    last = await services.poll(command, timeoutMs, signal);
    delayMs = Math.min(2 * delayMs, LIMITS.pollMaxMs);
  }
  if (reason === undefined) return undefined;
  const over = `Your wait is over, after ${formatDuration(clock.now() - since)}.`;
  if (!last) return over;
  const result = last.failure ? `The command has not succeeded: it last ${last.failure}.` : "The command succeeded.";
  return `${over} ${result}${last.output && `\n${quoted("output", clipStart(last.output, LIMITS.causeChars))}`}`;
}
