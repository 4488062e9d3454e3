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

  /** Notes one response's calls, and returns whether any of them was progress. */
  observe(calls: readonly CallSummary[]): boolean {
    const fresh = calls.filter(({ fingerprint }) => !this.#seen.has(fingerprint));
    this.#repeats = calls.length > 0 && fresh.length === 0 ? this.#repeats + 1 : 0;
    for (const { fingerprint } of fresh) this.#seen.add(fingerprint);
    for (const oldest of this.#seen) {
      if (this.#seen.size <= LIMITS.rememberedCalls) break;
      this.#seen.delete(oldest);
    }
    return fresh.some(({ useful }) => useful);
  }

  get isEndless(): boolean {
    return this.#repeats >= LIMITS.repeatedResponses;
  }
}
