import { activeGoal, awaitsThreads, providerOf } from "../../machines/state.ts";
import { limitedThreads } from "../../machines/thread/rate-limits.ts";
import type { Store } from "../log/store.ts";
import type { Uses } from "../session/session.ts";

/** Pi stops warming an idle session after this, whatever it is told. */
const PI_WARMS_FOR_MS = 30 * 60_000;
/** Below this many dollars a lost cache is not worth a request. It is Pi's own threshold. */
const LEAST_SAVING = 0.05;

/**
 * Pi warms an idle cache by the odds that a person comes back. A goal that sleeps is sure to,
 * so it is warmed for as long as the refreshes together cost less than one miss.
 */
export function keepCacheWarm({ pi, ctx }: Uses<"pi" | "ctx">, store: Store): void {
  let refreshes = 0;
  let lastRequestAt = 0;
  pi.on("turn_start", () => {
    [refreshes, lastRequestAt] = [0, store.clock.now()];
  });
  pi.on("cache_warming_decision", ({ warmCost, missCost }) => {
    store.dispatch({ type: "checkLimits" });
    const goal = activeGoal(store.state);
    if (!goal || (goal.phase !== "waiting" && goal.phase !== "backingOff")) return undefined;
    const { wait, options } = goal;
    const wakesTooLate =
      wait && !wait.command && !awaitsThreads(store.state, goal) && wait.until - lastRequestAt > PI_WARMS_FOR_MS;
    const isAffordable = store.spend().cost + warmCost < (options.limits.cost ?? Number.POSITIVE_INFINITY);
    // A provider at its limit must be left alone.
    const isLimited =
      goal.phase === "backingOff" ||
      limitedThreads(store.state).some((thread) => providerOf(thread) === ctx.model?.provider);
    const pays = missCost >= LEAST_SAVING && ++refreshes * warmCost < missCost;
    return { action: pays && isAffordable && !wakesTooLate && !isLimited ? "warm" : "stop" };
  });
}
