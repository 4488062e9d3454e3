import type { Wait } from "../reducers/goal/reduce.ts";
import type { Crash, Steer } from "../reducers/thread/reduce.ts";
import type { Command } from "./decide.ts";
import type { DecisionContext } from "./decision.ts";
import { claimIdOf } from "./goal/decide-verification.ts";
import { obstaclesToRestore } from "./goal/trials.ts";
import {
  activeGoal,
  awaitsThreads,
  type Goal,
  isMerging,
  isOpen,
  isUndoing,
  isUnmerged,
  needsAttention,
  openThreads,
  type State,
  type Thread,
  type Worktree,
  worthWaiting,
} from "./state.ts";
import { launchIdOf, updateLaunch } from "./thread/decide-launch.ts";
import { hasWayOut, heldBy, limitedThreads, nextTry } from "./thread/rate-limits.ts";
import { mergesInTurn, needsLock, schedule } from "./thread/schedule.ts";
import { emptyReport } from "./thread/stop.ts";
import { goalTimers, type Timer, threadTimer } from "./timers.ts";

/** What a child should be doing. It is sent whole each time, so that sending it again after a reload is harmless. */
export interface DesiredState {
  stop: boolean;
  /** End now, whatever it is in the middle of. */
  force: boolean;
  /** Make no request: the provider is cooling down. */
  hold: boolean;
  /** In place of the next request, end: it is to go on with another model. */
  moveOn?: boolean;
  wrapUp: boolean;
  steers: readonly Steer[];
}

/** Something that should be going on. It has one actor for as long as its `key` is wanted. */
export type Activity = { key: string } & (
  | ({ kind: "timer" } & Timer)
  /** Starts the threads that may start, and cancels the chain steps that never will. */
  | { kind: "queue"; start: readonly Thread[] }
  /** Holds a checkout against other Pi processes. Once it does, the writer or the merge that is `next` begins. */
  | { kind: "lock"; owner: string; checkout: string; label: string; next?: { writer: Thread } | { merge: Worktree } }
  | { kind: "launch"; thread: Thread; desired: DesiredState }
  /** Reports a thread that has not stopped by `at`. */
  | { kind: "stopWatch"; thread: Thread; at: number }
  /** Books what a host did after its parent had died. */
  | { kind: "crash"; threadId: string; crash: Crash }
  /** Looks for edits to the check and to protected files, and runs the check. */
  | { kind: "check"; claimId: string; goal: Goal }
  /** Judges the changes and takes them back if they lose, or if `isRestore` takes them back unjudged. */
  | { kind: "trial"; goalId: string; start: number; isRestore: boolean }
  /** Lets other Pi processes know that a goal is at work in the checkout. */
  | { kind: "presence"; hasScore: boolean }
  /** Ends the wait when its time is up, or its command succeeds. */
  | { kind: "wait"; wait: Wait }
  /** Notices when Pi has been stopped or the machine asleep. */
  | { kind: "sleepWatch" }
  /** Gathers what a reviewer needs, and asks for one. */
  | { kind: "review"; claimId: string; goal: Goal }
  /** Reads the reviewer's whole report. */
  | { kind: "verdict"; claimId: string; reviewer: Thread }
  | { kind: "merge"; thread: Thread; worktree: Worktree }
  /** Removes a folder whose work is safe and whose threads are over. */
  | { kind: "cleanUp"; thread: Thread; worktree: Worktree }
  /** Takes checkpoints around whatever writes in the checkout. */
  | { kind: "record" }
  | { kind: "undo"; from: string; to: string }
  /** Keeps a host ready, since a goal is likely to delegate. */
  | { kind: "spareHost" }
);

export type ActivityOf<Kind extends Activity["kind"]> = Extract<Activity, { kind: Kind }>;

const timer = (owner: string, due: Timer): Activity => ({
  kind: "timer",
  key: `${due.name} ${owner} ${due.at}`,
  ...due,
});

const writerLock = (thread: Thread): Activity => ({
  kind: "lock",
  key: `lock ${thread.id}`,
  owner: thread.id,
  checkout: thread.spec.checkout,
  label: `thread ${thread.name}`,
  next: thread.status === "queued" ? { writer: thread } : undefined,
});

function* forRunningThreads(state: State, { policy }: DecisionContext): Iterable<Activity> {
  const limited = limitedThreads(state);
  for (const thread of openThreads(state)) {
    if (thread.status !== "active") continue;
    const id = launchIdOf(thread);
    const { stop, warned: wrapUp, steers } = thread;
    if (needsLock(thread)) yield writerLock(thread);
    if (thread.tags.includes("launched")) {
      const holder = heldBy(state, limited, thread);
      const [hold, moveOn] = [holder !== undefined, holder !== undefined && hasWayOut(state, holder, thread)];
      const desired = { stop: stop !== undefined, force: stop?.force ?? false, hold, moveOn, wrapUp, steers };
      yield { kind: "launch", key: `launch ${id}`, thread, desired };
    }
    if (stop && !stop.stuck) yield { kind: "stopWatch", key: `stop ${id}`, thread, at: stop.at + policy.stopGraceMs };
    const due = threadTimer(thread, nextTry(state, limited, thread));
    if (due) yield timer(id, due);
  }
}

function* forQueuedThreads(state: State, { policy }: DecisionContext): Iterable<Activity> {
  const { start, startWithLock, cancel } = schedule(state, policy.maxConcurrency);
  yield* startWithLock.map(writerLock);
  if (start.length + cancel.length > 0) yield { kind: "queue", key: "queue", start };
}

function* forCrashes(state: State, { sessionId }: DecisionContext): Iterable<Activity> {
  for (const { id: threadId, crash } of state.crashed.values()) {
    if (crash?.sessionId === sessionId)
      yield { kind: "crash", key: `crash ${threadId}:${crash.attempt}`, threadId, crash };
  }
}

function* forMerges(state: State): Iterable<Activity> {
  for (const { worktree, thread } of mergesInTurn(state)) {
    const { id: owner } = worktree;
    const next = worktree.tags.includes("waiting") ? { merge: worktree } : undefined;
    yield { kind: "lock", key: `merge lock ${owner}`, owner, checkout: thread.spec.checkout, label: "a merge", next };
    if (!next) yield { kind: "merge", key: `merge ${owner}`, thread, worktree };
  }
}

/** The worktrees of this session that are neither needed nor hold unmerged work, each with its threads. */
export function idleWorktrees(state: State, sessionId: string): Array<{ worktree: Worktree; threads: Thread[] }> {
  const isIdle = (one: Worktree): boolean =>
    one.tags.includes("hasFolder") && one.sessionId === sessionId && !!one.store && !isUnmerged(one) && !isMerging(one);
  const idle = [...state.worktrees.values()].filter(isIdle);
  const users = Map.groupBy(idle.length > 0 ? state.threads.values() : [], ({ spec }) => spec.worktreeId);
  return idle
    .map((worktree) => ({ worktree, threads: users.get(worktree.id) ?? [] }))
    .filter(({ threads }) => !threads.some(isOpen));
}

function* forWorktrees(state: State, { sessionId }: DecisionContext): Iterable<Activity> {
  const isOver = ({ status, goalId }: Thread): boolean =>
    status === "closed" || (!!goalId && goalId !== activeGoal(state)?.id);
  for (const { worktree, threads } of idleWorktrees(state, sessionId)) {
    const [thread] = threads;
    if (thread && threads.every(isOver)) yield { kind: "cleanUp", key: `clean-up ${worktree.id}`, thread, worktree };
  }
}

function* forRecord(state: State): Iterable<Activity> {
  const { goal, record } = state;
  const writesHere = (thread: Thread): boolean =>
    thread.status === "active" && needsLock(thread) && thread.spec.isOwnCheckout !== false;
  if (activeGoal(state) || openThreads(state).some(writesHere)) yield { kind: "record", key: `record ${goal?.id}` };
  if (record.undo && isUndoing(state)) yield { kind: "undo", key: "undo", from: record.undo.from, to: record.undo.to };
}

function* forReview(state: State, goal: Goal, claimId: string): Iterable<Activity> {
  const reviewer = state.threads.get(goal.claim?.reviewerId ?? "");
  const fail = (cause: string): Command => ({ type: "failReview", claimId, cause });
  const now = (command: Command): Activity => timer(claimId, { name: "review", at: 0, command });
  if (!reviewer) yield { kind: "review", key: `review ${claimId}`, claimId, goal };
  else if (reviewer.status === "done") yield { kind: "verdict", key: `verdict ${claimId}`, claimId, reviewer };
  else if (!isOpen(reviewer)) yield now(fail(reviewer.report?.cause ?? "It was cancelled."));
  else if (!worthWaiting(state, [reviewer]) || (reviewer.status === "queued" && needsAttention(state))) {
    // The model is blocked in its claim, and only it can clear the way.
    yield now(fail("It was held up by a thread that has a question or does not stop."));
  }
}

function* forTrial(state: State, { id: goalId, tags }: Goal, start: number): Iterable<Activity> {
  const { writers, hasMerge } = obstaclesToRestore(state);
  const hung = writers.find(({ stop, phase }) => stop?.stuck || phase === "asking");
  const problem = `The best was not put back, since ${hung?.name} has not stopped.`;
  if (hung)
    yield timer(goalId, { name: `trial ${start}`, at: 0, command: { type: "endTrial", goalId, start, problem } });
  else if (writers.length === 0 && !hasMerge)
    yield { kind: "trial", key: `trial ${goalId} ${start}`, goalId, start, isRestore: tags.includes("restoring") };
}

function* forGoal(state: State, context: DecisionContext): Iterable<Activity> {
  const goal = activeGoal(state);
  if (!goal) return;
  const claimId = claimIdOf(goal);
  yield* goalTimers(goal, context).map((due) => timer(goal.id, due));
  if (goal.tags.includes("checking")) yield { kind: "check", key: `check ${claimId}`, claimId, goal };
  if (goal.tags.includes("reviewing")) yield* forReview(state, goal, claimId);
  const { id: goalId, wait, score } = goal;
  yield { kind: "presence", key: `presence ${goalId}`, hasScore: score !== undefined };
  if (score && goal.phase === "measuring") yield* forTrial(state, goal, score.starts);
  if (wait && goal.tags.includes("timed"))
    yield { kind: "wait", key: `wait ${goal.id} ${wait.since} ${wait.until}`, wait };
  if (goal.phase !== "backingOff" && (!wait || awaitsThreads(state, goal)))
    yield { kind: "spareHost", key: "spare host" };
}

/** Everything that should be going on in this state. Nothing else starts or stops a process, a lock or a timer. */
export const wanted = (state: State, context: DecisionContext): Activity[] => [
  ...forRecord(state),
  ...forRunningThreads(state, context),
  ...forMerges(state),
  ...forQueuedThreads(state, context),
  ...forWorktrees(state, context),
  ...forCrashes(state, context),
  ...forGoal(state, context),
  ...(activeGoal(state) || state.open.size > 0 ? [{ kind: "sleepWatch", key: "sleep watch" } as const] : []),
];

/** Whether an actor must hear of its activity again. Each response of one child changes the state for all of them. */
export function hasNews(told: Activity, now: Activity): boolean {
  if (told.kind !== "launch" || now.kind !== "launch") return true;
  return (Object.keys(now.desired) as Array<keyof DesiredState>).some((key) => told.desired[key] !== now.desired[key]);
}

/** What an actor that throws has answered. Without one, whoever waits for its activity would wait for ever. */
export function commandOnError(activity: Activity, cause: string): Command | undefined {
  switch (activity.kind) {
    case "launch":
      return updateLaunch(activity.thread, { kind: "ended", outcome: { kind: "failed", report: emptyReport(cause) } });
    case "check":
      return { type: "endCheck", claimId: activity.claimId, failure: `could not run: ${cause}`, output: "" };
    case "wait":
      return { type: "endWait", details: `Your wait failed: ${cause}` };
    case "review":
    case "verdict":
      return { type: "failReview", claimId: activity.claimId, cause };
    case "merge": {
      const change = {
        type: "worktree.merge_refused",
        code: "error",
        reason: `Nothing was changed. ${cause}`,
      } as const;
      return { type: "updateWorktree", worktreeId: activity.worktree.id, changes: [change] };
    }
    case "undo":
      return { type: "endUndo", end: { type: "checkpoint.undo_refused", reason: `Nothing was changed. ${cause}` } };
    case "trial":
      return {
        type: "endTrial",
        goalId: activity.goalId,
        start: activity.start,
        problem: `The trial failed: ${cause}`,
      };
    case "presence":
    case "record":
    case "cleanUp":
    case "timer":
    case "queue":
    case "lock":
    case "stopWatch":
    case "crash":
    case "sleepWatch":
    case "spareHost":
      return undefined;
  }
}
