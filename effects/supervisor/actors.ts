import { type CallbackActorLogic, fromCallback, fromPromise, type PromiseActorLogic } from "xstate";
import type { Command } from "../../machines/decide.ts";
import type { Thread } from "../../machines/state.ts";
import { updateLaunch } from "../../machines/thread/decide-launch.ts";
import type { Activity, ActivityOf } from "../../machines/wanted.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { Store } from "../log/store.ts";
import type { Services } from "./services.ts";
import type { ActorLogics, Update } from "./supervisor.ts";
import { passWait } from "./wait.ts";

/** Another process gives no sign when it lets go of a checkout, or writes a file. */
const POLL_MS = 200;

type Kind = Activity["kind"];

/** What a lasting actor does when its activity changes, and when it is no longer wanted. */
interface Behaviour<Of extends Kind> {
  update?(activity: ActivityOf<Of>): void;
  stop?(): void;
}

/** An actor that lives for as long as it is wanted. Its first `update` follows its start. */
const lasting = <Of extends Kind>(
  start: (activity: ActivityOf<Of>) => Behaviour<Of>,
): CallbackActorLogic<Update<ActivityOf<Of>>, ActivityOf<Of>> =>
  fromCallback(({ input, receive, self }) => {
    const { update, stop } = start(input);
    receive(({ activity }) => update?.(activity));
    self.send({ type: "update", activity: input });
    return stop;
  });

/** An actor that does one thing, and answers with one command. `signal` aborts when it is no longer wanted. */
const task = <Of extends Kind>(
  run: (activity: ActivityOf<Of>, signal: AbortSignal) => Promise<Command>,
): PromiseActorLogic<Command, ActivityOf<Of>> => fromPromise(({ input, signal }) => run(input, signal));

/** The actor for each kind of activity, over the given I/O. */
export function actorLogics(store: Store, services: Services): ActorLogics {
  const { clock } = store;
  const { launcher, locks } = services;

  /** Calls `attempt` until it returns nothing, each time after as many milliseconds as it has returned. */
  function repeat(attempt: () => number | undefined): { now(): void; stop(): void } {
    let timer: unknown;
    let isStopped = false;
    const now = (): void => {
      clock.clearTimeout(timer);
      const delayMs = attempt();
      if (delayMs !== undefined && !isStopped) timer = clock.setTimeout(now, delayMs);
    };
    const stop = (): void => {
      isStopped = true;
      clock.clearTimeout(timer);
    };
    return { now, stop };
  }

  /** A timer can fire early. It is then set again for the rest. */
  function dispatchAt(at: number, command: () => Command): { stop(): void } {
    const timer = repeat(() => (clock.now() < at ? at - clock.now() : void store.dispatch(command())));
    timer.now();
    return timer;
  }

  const start = (threads: readonly Thread[]): unknown =>
    store.dispatch({
      type: "advanceQueue",
      transcripts: new Map(threads.map((thread) => [thread.id, launcher.newTranscript(thread)])),
    });

  return {
    timer: lasting<"timer">(({ at, command }) => dispatchAt(at, () => command)),

    stopWatch: lasting<"stopWatch">(({ at, thread }) =>
      dispatchAt(at, () => updateLaunch(thread, { kind: "stuck", activity: launcher.activityOf(thread) })),
    ),

    queue: lasting<"queue">(() => ({ update: (activity) => start(activity.start) })),

    lock: lasting<"lock">(({ owner, checkout, label, next }) => {
      const poll = repeat(() => {
        if (!locks.tryAcquire(owner, checkout, label)) return POLL_MS;
        if (next && "writer" in next) start([next.writer]);
        else if (next) store.dispatch({ type: "startMerge", worktreeId: next.merge.id });
        return undefined;
      });
      return {
        update(activity) {
          next = activity.next;
          poll.now();
        },
        stop() {
          poll.stop();
          locks.release(owner);
        },
      };
    }),

    launch: lasting<"launch">(({ thread, desired }) => {
      const handle = launcher.launch(thread, desired, (event) => store.dispatch(updateLaunch(thread, event)));
      return { update: (activity) => handle.update(activity.desired), stop: () => handle.release() };
    }),

    // A dead Pi's hosts finish their last replies for a few seconds, and a quick reopening comes before that.
    crash: lasting<"crash">(({ threadId, crash }) => {
      const giveUpAt = clock.now() + LIMITS.shutdownGraceMs;
      const poll = repeat(() => {
        const late = services.savedOutcome(crash.transcript);
        if (!late && clock.now() < giveUpAt) return POLL_MS;
        const unbooked = late?.charges.slice(Math.max(0, crash.turns - late.turnsBefore)) ?? [];
        for (const charge of unbooked) store.charge(threadId, crash.goalId, charge);
        store.dispatch({ type: "settleCrash", threadId, late });
        return undefined;
      });
      poll.now();
      return poll;
    }),

    check: task<"check">(async ({ claimId, goal }, signal) => ({
      type: "endCheck",
      claimId,
      ...(await services.check(goal, signal)),
    })),

    trial: lasting<"trial">(({ goalId, start, isRestore }) => {
      const stopped = new AbortController();
      services.trial(isRestore, stopped.signal, (end) => store.dispatch({ type: "endTrial", goalId, start, ...end }));
      return { stop: () => stopped.abort() };
    }),

    presence: lasting<"presence">(({ hasScore }) => ({ stop: services.announceGoal(hasScore) })),

    wait: task<"wait">(async ({ wait }, signal) => ({
      type: "endWait",
      details: await passWait(clock, services, wait, signal),
    })),

    sleepWatch: lasting<"sleepWatch">(() => ({
      stop: services.watchSleep((ms) => store.dispatch({ type: "discountSleep", ms })),
    })),

    review: task<"review">(async ({ claimId, goal }) => ({
      type: "startReview",
      claimId,
      reviewer: await services.planReview(goal),
    })),

    verdict: task<"verdict">(async ({ claimId, reviewer }) => ({
      type: "endReview",
      claimId,
      report: services.wholeReport(reviewer),
      approved: reviewer.report?.approved,
    })),

    merge: task<"merge">(async ({ thread, worktree }) => ({
      type: "updateWorktree",
      worktreeId: worktree.id,
      changes: await services.merge(thread),
    })),

    cleanUp: task<"cleanUp">(async ({ thread, worktree }) => ({
      type: "updateWorktree",
      worktreeId: worktree.id,
      changes: await services.cleanUp(thread),
    })),

    record: lasting<"record">(() => ({ stop: services.record() })),

    undo: task<"undo">(async ({ from, to }) => ({ type: "endUndo", end: await services.undo(from, to) })),

    spareHost: lasting<"spareHost">(() => ({ stop: services.keepSpareHost() })),
  };
}
