import type { State } from "../../machines/state.ts";
import { MAX_DELAY_MS } from "../os/clock.ts";
import type { Store } from "./store.ts";

export interface Patience {
  signals?: ReadonlyArray<AbortSignal | undefined>;
  timeoutMs?: number;
}

/**
 * Waits for a state. It is `cutShort` by a signal, and when the store can change no more.
 * There is always a timer, since in print mode nothing else may be pending and Node would exit with status 0.
 */
export function until(
  store: Store,
  condition: (state: State) => boolean,
  { signals = [], timeoutMs = MAX_DELAY_MS }: Patience = {},
): Promise<"met" | "cutShort" | "timedOut"> {
  const isCutShort = (): boolean => !!store.readOnly || signals.some((signal) => signal?.aborted);
  if (condition(store.state)) return Promise.resolve("met");
  if (isCutShort()) return Promise.resolve("cutShort");
  return new Promise((resolve) => {
    const finish = (how: "met" | "cutShort" | "timedOut"): void => {
      unsubscribe();
      store.clock.clearTimeout(timer);
      for (const signal of signals) signal?.removeEventListener("abort", look);
      resolve(how);
    };
    const look = (): void => {
      if (condition(store.state)) finish("met");
      else if (isCutShort()) finish("cutShort");
    };
    const timer = store.clock.setTimeout(() => finish("timedOut"), timeoutMs);
    const unsubscribe = store.subscribe(look, look);
    for (const signal of signals) signal?.addEventListener("abort", look);
  });
}
