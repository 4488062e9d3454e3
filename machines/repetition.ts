import { LIMITS } from "../reducers/limits.ts";
import { type Patience, patienceLeft, spacingMs } from "./patience.ts";

export interface CallSummary {
  /** Equal for the same call, whatever its result. */
  fingerprint: string;
  /** False for a failed call and for a read of Weft's own status. */
  useful: boolean;
}

/** What should happen before the next request. */
export interface Pace {
  /** A stall if none, and a warning if one. */
  responsesLeft: number;
  delayMs: number;
}

/** Tells new work from going in circles, response by response, in bounded memory. It serves the parent and each child. */
export class RepetitionWatch {
  /** The calls that have succeeded, and whatever else was news once. */
  readonly #known = new Set<string>();
  /** The calls since the last progress. Looking at older work again is not yet a loop. */
  #recent = new Set<string>();
  #repeats = 0;
  #fruitless = 0;
  #patience: Patience | undefined;

  /** Notes one response's calls and how long they took, and returns whether any of them was progress. */
  observe(calls: readonly CallSummary[], toolMs: number, now: number): boolean {
    const isRepeat = calls.every(({ fingerprint }) => this.#recent.has(fingerprint));
    const isProgress = this.observeNews(calls.flatMap(({ fingerprint, useful }) => (useful ? [fingerprint] : [])));
    for (const { fingerprint } of calls) this.#recent.add(fingerprint);
    if (isProgress) return true;
    if (toolMs >= LIMITS.patientMs) {
      const { turns = 0, since = now - toolMs } = this.#patience ?? {};
      this.breakStreak();
      this.#patience = { turns: turns + 1, since };
    } else {
      this.#fruitless++;
      if (isRepeat) this.#repeats++;
    }
    return false;
  }

  /** Notes things that are progress the first time, and returns whether any was. */
  observeNews(keys: readonly string[]): boolean {
    const isProgress = keys.some((key) => !this.#known.has(key));
    this.remember(keys);
    if (isProgress) this.progressed();
    return isProgress;
  }

  remember(keys: readonly string[]): void {
    for (const key of keys) this.#known.add(key);
    for (const oldest of this.#known) {
      if (this.#known.size <= LIMITS.rememberedCalls) break;
      this.#known.delete(oldest);
    }
  }

  progressed(): void {
    this.#recent = new Set();
    this.breakStreak();
  }

  /** The count starts again. */
  breakStreak(): void {
    this.#repeats = 0;
    this.#fruitless = 0;
    this.#patience = undefined;
  }

  pace(now: number): Pace {
    const responsesLeft = Math.min(
      LIMITS.repeatedResponses - this.#repeats,
      LIMITS.fruitlessResponses - this.#fruitless,
      patienceLeft(this.#patience, now),
    );
    const wasPatient = this.#patience && this.#fruitless === 0;
    return { responsesLeft, delayMs: wasPatient ? spacingMs(this.#patience?.turns ?? 0) : 0 };
  }
}
