/** Time, as the store and the live actors see it. The simulator brings its own. */
export interface Clock {
  now(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
}

/** Node fires a longer timer at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** The real clock. `guard` keeps a throwing or late callback from reaching Pi. */
export const systemClock = (guard: (callback: () => void) => () => void): Clock => ({
  now: () => Date.now(),
  setTimeout: (callback, delayMs) => setTimeout(guard(callback), Math.min(delayMs, MAX_DELAY_MS)),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
});
