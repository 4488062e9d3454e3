import { setImmediate as microtasksDone } from "node:timers/promises";

/** A clock that moves only when told to. */
export class SimClock {
  time = 1_000_000;
  timers = new Set();

  now() {
    return this.time;
  }

  setTimeout(callback, delayMs) {
    const timer = { callback, at: this.time + delayMs };
    this.timers.add(timer);
    return timer;
  }

  clearTimeout(timer) {
    this.timers.delete(timer);
  }

  get nextAt() {
    return Math.min(...[...this.timers].map(({ at }) => at));
  }

  /** Fires what falls due, `maxTimers` at most: a timer that polls would make a long step slow. */
  async advance(ms, maxTimers = 20) {
    const end = this.time + ms;
    for (let fired = 0; fired < maxTimers; fired++) {
      let next;
      for (const timer of this.timers) if (timer.at <= end && (!next || timer.at < next.at)) next = timer;
      if (!next) {
        this.time = end;
        return;
      }
      this.timers.delete(next);
      this.time = Math.max(this.time, next.at);
      next.callback();
      await microtasksDone();
    }
  }
}
