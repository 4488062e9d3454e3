import { type CallSummary, RepetitionWatch } from "../repetition.ts";
import type { ThreadMessage } from "../state.ts";

/** Whether the current turn of a goal has made progress. */
export class TurnProgress {
  readonly #watch = new RepetitionWatch();
  #progressed = false;

  get isEndless(): boolean {
    return this.#watch.isEndless;
  }

  userSpoke(): void {
    this.#progressed = true;
  }

  observeCalls(calls: readonly CallSummary[]): void {
    if (this.#watch.observe(calls)) this.#progressed = true;
  }

  observeMessages(messages: readonly ThreadMessage[]): void {
    const reports = messages.flatMap(({ kind, thread: { status, prompt, report } }) =>
      kind === "report" ? [`${status} ${prompt} ${report?.text}`] : [],
    );
    if (this.#watch.observeReports(reports)) this.#progressed = true;
  }

  /** Gives the answer, and starts afresh for the next turn. */
  endTurn(): boolean {
    const progressed = this.#progressed;
    this.#progressed = false;
    this.#watch.breakStreak();
    return progressed;
  }
}
