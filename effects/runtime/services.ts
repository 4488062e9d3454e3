import { Worktrees } from "../files/worktrees.ts";
import { runCheck } from "../goal/check.ts";
import { planReview } from "../goal/review.ts";
import type { HostPool } from "../host-pool/pool.ts";
import type { Store } from "../log/store.ts";
import { offersThreads, type Uses } from "../session/session.ts";
import type { Services } from "../supervisor/services.ts";
import { CheckoutLocks } from "../threads/checkout-locks.ts";
import { Launcher } from "../threads/launcher.ts";
import { ThreadMonitor } from "../threads/monitor.ts";
import { guardParentEdits } from "../threads/parent-edits.ts";
import { wholeReport } from "../threads/reports.ts";
import { readSavedOutcome } from "../threads/saved-outcome.ts";

export interface RealServices extends Services {
  locks: CheckoutLocks;
  monitor: ThreadMonitor;
}

/** The supervisor's I/O, on real processes and files. Transcripts go to `folder`. */
export function realServices(
  session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">,
  store: Store,
  pool: HostPool,
  folder: string,
): RealServices {
  const locks = new CheckoutLocks();
  const monitor = new ThreadMonitor(store, locks);
  const worktrees = new Worktrees(store, session.ctx.sessionManager.getSessionId());
  const isParentsEdit = guardParentEdits(session, store, monitor);
  return {
    locks,
    monitor,
    launcher: new Launcher({ session, store, pool, locks, monitor, worktrees, folder, isParentsEdit }),
    savedOutcome: readSavedOutcome,
    wholeReport,
    check: (command, signal) => runCheck(session, command, signal),
    planReview: (goal) => planReview(session, goal),
    merge: (thread, worktree) => worktrees.merge(thread, worktree),
    keepSpareHost: () => (offersThreads(session.settings) ? pool.keepSpare() : () => {}),
  };
}
