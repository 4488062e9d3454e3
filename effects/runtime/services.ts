import { join } from "node:path";
import type { WriteSpan } from "../files/attribution.ts";
import { Scanners } from "../files/checkouts.ts";
import { Recorder } from "../files/recorder.ts";
import { applyUndo } from "../files/undo.ts";
import { runCheck } from "../goal/check.ts";
import { modelShell } from "../goal/model-shell.ts";
import { GoalPresence } from "../goal/presence.ts";
import { editsOf, planReview } from "../goal/review.ts";
import { reviewDiff } from "../goal/review-diff.ts";
import { Trials } from "../goal/trials.ts";
import { unwatchedWork } from "../goal/unwatched.ts";
import type { HostPool } from "../host-pool/pool.ts";
import type { Store } from "../log/store.ts";
import { watchSleep } from "../os/clock.ts";
import { agentDir, weftPath } from "../os/paths.ts";
import { offersThreads, type Uses } from "../session/session.ts";
import type { Services } from "../supervisor/services.ts";
import { CheckoutLocks } from "../threads/checkout-locks.ts";
import { Launcher } from "../threads/launcher.ts";
import { ThreadMonitor } from "../threads/monitor.ts";
import { guardParentEdits } from "../threads/parent-edits.ts";
import { wholeReport } from "../threads/reports.ts";
import { readSavedOutcome } from "../threads/saved-outcome.ts";
import { Worktrees } from "../worktrees/worktrees.ts";

export interface RealServices extends Services {
  launcher: Launcher;
  locks: CheckoutLocks;
  monitor: ThreadMonitor;
  recorder: Recorder;
  worktrees: Worktrees;
  trials: Trials;
  presence: GoalPresence;
}

/** The supervisor's I/O, on real processes and files. Transcripts go to `folder`; `spans` were open before a reload. */
export function realServices(
  session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">,
  store: Store,
  { pool, folder, spans }: { pool: HostPool; folder: string; spans: Map<string, WriteSpan> | undefined },
): RealServices {
  const { ctx, settings, user } = session;
  const sessionId = ctx.sessionManager.getSessionId();
  const locks = new CheckoutLocks();
  const monitor = new ThreadMonitor(store, locks);
  const scanners = new Scanners(sessionId);
  const recorder = new Recorder({
    log: store,
    scanners,
    cwd: ctx.cwd,
    isEnabled: settings.goal.checkpoints,
    ownFiles: [
      weftPath(),
      join(agentDir(), "sessions"),
      join(agentDir(), "auth.json"),
      ctx.sessionManager.getSessionFile() ?? folder,
    ],
    warn: (text) => user.notify(text, "warning"),
    spans,
  });
  const copiesDependencies = !settings.threads.worktreeSetup;
  const worktrees = new Worktrees({ log: store, recorder, scanners, sessionId, copiesDependencies });
  const isParentsEdit = guardParentEdits(session, store, monitor);
  const shell = modelShell(session);
  const follow = (): ((output: string) => void) => monitor.followCommand();
  const trials = new Trials({ session, store, recorder, follow, logFolder: folder });
  const presence = new GoalPresence(recorder.checkout);
  return {
    locks,
    monitor,
    recorder,
    worktrees,
    trials,
    presence,
    launcher: new Launcher({ session, store, pool, locks, monitor, recorder, worktrees, folder, isParentsEdit }),
    savedOutcome: readSavedOutcome,
    wholeReport,
    check: (goal, signal) => runCheck(session, store, recorder, { goal, logFolder: folder, follow, signal }),
    trial: session.lifetime.guard((...run) => trials.run(...run)),
    announceGoal: (hasScore) => presence.announce(hasScore),
    admitPoll: shell.admitPoll,
    poll: (...run) => recorder.during(() => shell.poll(...run)),
    watchSleep: (onWake) => watchSleep(store.clock, onWake),
    planReview: (goal) =>
      planReview(session, store.state, goal, () => reviewDiff(() => store.state, recorder, editsOf(goal))),
    recorded: (afresh) => (afresh ? recorder.checkpoint() : recorder.settled()),
    async hasUnrecordedWork() {
      const { goal } = store.state;
      const answer = goal?.score
        ? trials.hasUnrecordedWork(goal.options)
        : unwatchedWork(ctx.cwd, store.state, recorder).then((places) => places.length > 0);
      return answer.catch(() => false);
    },
    merge: (thread) => worktrees.merge(thread),
    cleanUp: (thread) => worktrees.cleanUp(thread),
    record: () => recorder.start(),
    undo: (from, to) => applyUndo(recorder, from, to),
    keepSpareHost: () => (offersThreads(settings) ? pool.keepSpare() : () => {}),
  };
}
