// Print and JSON modes end with the run or the command, so these keep them open while more is to come.
import { type Due, expectsReports } from "../../machines/parent/due.ts";
import { activeGoal } from "../../machines/state.ts";
import type { Store } from "../log/store.ts";
import { until } from "../log/until.ts";
import { MAX_DELAY_MS } from "../os/clock.ts";
import type { ParentLoop } from "./loop.ts";

/** On these, Pi waits for the run to end before it tells any extension. */
const ENDING_SIGNALS = ["SIGTERM", "SIGHUP"] as const;

const awaitsReports = (store: Store, loop: ParentLoop): boolean => !loop.is("held") && expectsReports(store.state);

/** Holds a run open until its threads give it something to go on with. A goal's command does that for itself. */
export async function dueEventually(store: Store, loop: ParentLoop): Promise<Due | undefined> {
  const ending = new AbortController();
  const end = (): void => ending.abort();
  for (const name of ENDING_SIGNALS) process.on(name, end);
  try {
    for (;;) {
      const due = loop.due();
      const before = store.state;
      if (due || activeGoal(before) || !awaitsReports(store, loop)) return due;
      if ((await until(store, (state) => state !== before, { signals: [ending.signal] })) === "cutShort")
        return undefined;
    }
  } finally {
    for (const name of ENDING_SIGNALS) process.off(name, end);
  }
}

/** Resolves when nothing more will happen without the user. */
export function untilQuiet(store: Store, loop: ParentLoop): Promise<void> {
  const isQuiet = (): boolean =>
    loop.is("quiet") && (!!store.readOnly || !(activeGoal(store.state) || awaitsReports(store, loop)));
  return new Promise((resolve) => {
    // Without a timer, Node might exit while nothing is pending.
    const keepAlive = store.clock.setTimeout(() => {}, MAX_DELAY_MS);
    const finish = (): void => {
      for (const unsubscribe of subscriptions) unsubscribe();
      store.clock.clearTimeout(keepAlive);
      resolve();
    };
    // Every change of the store is an event of the loop, which has answered it a moment later.
    const look = (): void => queueMicrotask(() => isQuiet() && finish());
    const subscriptions = [loop.subscribe(look), store.subscribe(() => {}, finish)];
    look();
  });
}
