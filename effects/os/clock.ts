/** Time, as the store and the live actors see it. The simulator brings its own. */
export interface Clock {
  now(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
}

/** Node fires a longer timer at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** The real clock. `guard` keeps a throwing or late callback from reaching Pi. No delay means before the next input. */
export const systemClock = (guard: (callback: () => void) => () => void): Clock => ({
  now: () => Date.now(),
  setTimeout(callback, delayMs) {
    if (delayMs <= 0) {
      const immediate = setImmediate(guard(callback));
      return () => clearImmediate(immediate);
    }
    const timeout = setTimeout(guard(callback), Math.min(delayMs, MAX_DELAY_MS));
    return () => clearTimeout(timeout);
  },
  clearTimeout: (cancel) => (cancel as (() => void) | undefined)?.(),
});
