/**
 * The span from `session_start` to `session_shutdown`. After it, `pi` and `ctx` throw on every use, and a throw
 * from a timer ends Pi. So whatever runs later than a Pi event checks `ended` or goes through `guard`.
 */
export class Lifetime {
  readonly #ending = new AbortController();
  /** Takes what a guarded callback has thrown. */
  readonly report: (error: unknown) => void;

  constructor(report: (error: unknown) => void) {
    this.report = report;
  }

  get ended(): boolean {
    return this.#ending.signal.aborted;
  }

  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  end(): void {
    this.#ending.abort();
  }

  onEnd(cleanUp: () => void): void {
    this.signal.addEventListener("abort", cleanUp, { once: true });
  }

  /** Wraps a callback so that it does nothing once the session is over, and reports what it throws. */
  guard<Args extends unknown[]>(callback: (...args: Args) => unknown): (...args: Args) => void {
    return (...args) => {
      if (this.ended) return;
      try {
        const result = callback(...args);
        if (result instanceof Promise) result.catch(this.report);
      } catch (error) {
        this.report(error);
      }
    };
  }
}
