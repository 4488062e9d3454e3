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

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleepOn(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clock.clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = clock.setTimeout(wake, signal.aborted ? 0 : delayMs);
    signal.addEventListener("abort", wake);
  });
}

const BEAT_MS = 1000;

/** Tells `onWake` how long this process was stopped or the machine asleep, until the returned function is called. */
export function watchSleep(clock: Clock, onWake: (ms: number) => void): () => void {
  let timer: unknown;
  const beat = (due: number): void => {
    const now = clock.now();
    timer = clock.setTimeout(() => beat(now + BEAT_MS), BEAT_MS);
    if (now - due > 2 * BEAT_MS) onWake(now - due);
  };
  beat(clock.now());
  return () => clock.clearTimeout(timer);
}

/** File times lag the clock by up to a scheduler tick. */
export const FILE_TIME_LAG_MS = 20;
