import { LIMITS } from "../../reducers/limits.ts";
import { type CallSummary, type Pace, RepetitionWatch } from "../repetition.ts";
import type { ThreadMessage } from "../state.ts";

/** Whether the current turn of a goal has made progress. */
export class TurnProgress {
  readonly #watch = new RepetitionWatch();
  /** Counts each piece of progress, over all turns. */
  count = 0;
  #countAtStart = 0;
  #toolMs: number | undefined;
  #lastChange = { size: "", count: 0, times: 0 };

  /** Whether only the files can still show progress for this turn. */
  get dependsOnFiles(): boolean {
    return this.count === this.#countAtStart && this.#toolMs !== undefined;
  }

  pace(now: number): Pace {
    return this.#watch.pace(now);
  }

  userSpoke(): void {
    this.count++;
    this.#watch.progressed();
  }

  /** The plateau bounds trials, even if they all make the same calls. */
  trialEnded(): void {
    this.#watch.progressed();
  }

  /** The files are in a new state. `size` says how many files and lines have changed. */
  observeFiles(size: string): void {
    const { count, times } = this.#lastChange;
    // A command that writes a report with the time in it makes a new state on every run, and nothing else.
    const isAgain = size === this.#lastChange.size && count === this.count;
    if (isAgain && times >= LIMITS.repeatedChanges) return;
    this.count++;
    this.#watch.progressed();
    this.#lastChange = { size, count: this.count, times: isAgain ? times + 1 : 1 };
  }

  observeCalls(calls: readonly CallSummary[], toolMs: number, now: number): void {
    this.#toolMs = (this.#toolMs ?? 0) + toolMs;
    if (this.#watch.observe(calls, toolMs, now)) this.count++;
  }

  observeMessages(messages: readonly ThreadMessage[]): void {
    const tasks = messages.flatMap(({ kind, thread }) =>
      kind === "report" ? [`${thread.task} ${thread.followUp}`] : [],
    );
    if (this.#watch.observeNews(tasks)) this.count++;
  }

  /** Gives the answer, and starts afresh for the next turn. */
  endTurn(): { progress: boolean; patient: boolean } {
    const answer = { progress: this.count > this.#countAtStart, patient: (this.#toolMs ?? 0) >= LIMITS.patientMs };
    this.#countAtStart = this.count;
    this.#toolMs = undefined;
    this.#watch.breakStreak();
    return answer;
  }
}
