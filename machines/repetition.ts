import { LIMITS } from "../reducers/limits.ts";

export interface CallSummary {
  /** Equal for the same call with the same result. */
  fingerprint: string;
  /** False for a failed call and for a read of Weft's own status. */
  useful: boolean;
}

/** Tells new work from going in circles, in bounded memory. It serves the parent's stall guard and each child's. */
export class RepetitionWatch {
  readonly #seen = new Set<string>();
  #repeats = 0;
  #fruitless = 0;

  /** Notes one response's calls, and returns whether any of them was progress. */
  observe(calls: readonly CallSummary[]): boolean {
    if (calls.length === 0) return false;
    const fresh = calls.filter(({ fingerprint }) => !this.#seen.has(fingerprint));
    this.#repeats = fresh.length === 0 ? this.#repeats + 1 : 0;
    for (const { fingerprint } of fresh) this.#seen.add(fingerprint);
    for (const oldest of this.#seen) {
      if (this.#seen.size <= LIMITS.rememberedCalls) break;
      this.#seen.delete(oldest);
    }
    const isProgress = fresh.some(({ useful }) => useful);
    this.#fruitless = isProgress ? 0 : this.#fruitless + 1;
    return isProgress;
  }

  /** Notes reports, and returns whether any is news. The same task with the same outcome is not. */
  observeReports(reports: readonly string[]): boolean {
    const news = reports.filter((report) => !this.#seen.has(report));
    return this.observe(news.map((fingerprint) => ({ fingerprint, useful: true })));
  }

  /** A turn has ended, so the count starts again. */
  breakStreak(): void {
    this.#repeats = 0;
    this.#fruitless = 0;
  }

  get isEndless(): boolean {
    return this.#repeats >= LIMITS.repeatedResponses || this.#fruitless >= LIMITS.fruitlessResponses;
  }
}
