import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../reducers/limits.ts";

/** A provider's cache can be read once a response to it has begun. So of the forks that share a prefix, one goes first. */
export class CacheFills {
  readonly #fills = new Map<string, PromiseWithResolvers<void>>();

  /** Resolves when the asker may go, with whether it is the first. */
  async turnOf(key: string): Promise<boolean> {
    const fill = this.#fills.get(key);
    if (fill) await Promise.race([fill.promise, sleep(LIMITS.cacheFillMs, undefined, { ref: false })]);
    else this.#fills.set(key, Promise.withResolvers());
    return !fill;
  }

  filled(key: string): void {
    this.#fills.get(key)?.resolve();
  }
}
