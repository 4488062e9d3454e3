import { deepStrictEqual } from "node:assert";
import { toLogEntry } from "../../effects/log/facts.ts";
import { evolve } from "../../machines/evolve.ts";
import { unreadObjective } from "../../machines/outbox.ts";
import { activeGoal, EMPTY_STATE } from "../../machines/state.ts";
import { launchIdOf } from "../../machines/thread/decide-launch.ts";
import { arrivalsOn } from "../support/deliveries.ts";

export function hold(condition, invariant) {
  if (!condition) throw new Error(`Broken: ${invariant}`);
}

/** The text of an entry that the model reads. */
const wordsOf = (entry) => ((entry.message ?? entry).content ?? []).map(({ text }) => text).join("\n");

function checkProcesses({ store: { state, readOnly }, io }) {
  const writers = io.alive.filter(({ thread }) => thread.spec.access === "write").map(({ thread }) => thread);
  const places = [
    ...writers.map(({ spec }) => spec.worktreeId ?? spec.checkout),
    ...[...io.merges].flatMap(({ worktree }) => [worktree.id, "/p"]),
    ...[...io.undos, ...io.trials].map(() => "/p"),
  ];
  hold(new Set(places).size === places.length, "one writer, merge, trial or undo per checkout");
  hold(io.undos.size === 0 || !activeGoal(state), "no goal works under an undo");
  const isWritten = activeGoal(state) || writers.some(({ spec }) => !spec.worktreeId);
  hold(readOnly || !isWritten || io.recorders === 1, "whatever writes in the checkout is recorded");
  const owners = [...writers.filter(({ spec }) => !spec.worktreeId), ...[...io.merges].map(({ worktree }) => worktree)];
  hold(readOnly || owners.every(({ id }) => io.lockOwners.has(id)), "whoever writes in the checkout holds its lock");
  for (const { id, thread } of io.alive) {
    const now = state.open.get(thread.id);
    hold(!readOnly && now?.status === "active" && launchIdOf(now) === id, "no process outlives its thread");
  }
  const isChecking = !readOnly && state.goal?.value.active?.verifying === "checking";
  hold(io.checks.size === (isChecking ? 1 : 0), "a check runs for just as long as its goal is checking");
}

function checkSpend({ store }, highWater) {
  for (const goalId of store.ledger.goalIds) {
    const spend = store.ledger.spendOf(goalId);
    const before = highWater.get(goalId) ?? spend;
    hold(
      ["tokens", "turns", "timeMs"].every((key) => spend[key] >= before[key]) && spend.cost > before.cost - 1e-9,
      "spend never falls",
    );
    highWater.set(goalId, spend);
  }
}

function checkScore({ goal }) {
  const { trials = [], best } = goal?.score ?? {};
  const wins = trials.filter(({ outcome }) => outcome === "kept");
  hold(!best || best.runs[0] === Math.min(100, ...wins.map(({ score }) => score)), "the best is the best trial");
}

function checkGoalMoves({ store: { state }, io, clock, pi, loop }, pendingMessages) {
  const goal = activeGoal(state);
  if (!goal || pi.isRunning || !loop.is("quiet")) return;
  const own = [...state.open.values()].filter(({ goalId }) => goalId === goal.id);
  const isUnderWay = io.processes.size > 0 || io.merges.size > 0 || clock.nextAt < clock.now() + 3_600_000;
  const waitsFor = {
    backingOff: clock.nextAt <= Math.max(goal.retryAt, clock.now()),
    waiting: goal.wait ? clock.nextAt <= Math.max(goal.wait.until, clock.now()) : own.length > 0 && isUnderWay,
    measuring: io.trials.size > 0 || isUnderWay,
    verifying: io.checks.size > 0 || pendingMessages > 0 || (own.length > 0 && isUnderWay),
  };
  hold(waitsFor[goal.phase], "an active goal is working, or waiting on something of its own");
}

/** A thread's question is put to the model once, and once more as a reminder. */
export function checkQuestions({ store: { state }, session }, mustHaveArrived) {
  for (const thread of state.open.values()) {
    if (thread.phase !== "asking") continue;
    const asked = `<question>\n${thread.question.text}`;
    const times = session.getBranch().filter((entry) => wordsOf(entry).includes(asked)).length;
    hold(times <= (thread.question.reminded ? 2 : 1), "no question arrives twice");
    hold(times > 0 || !mustHaveArrived, "every question arrives");
  }
}

/** Checked after every step. `highWater` remembers the most that each goal had spent. */
export function checkAlways(world, highWater, pendingMessages) {
  const { store, loop, pi, io } = world;
  checkProcesses(world);
  if (store.readOnly) return;
  hold(
    store.state.checkpoints.every(({ number }, index) => number === index),
    "checkpoints are numbered without a gap",
  );
  checkScore(store.state);
  checkSpend(world, highWater);
  checkGoalMoves(world, pendingMessages);
  const goal = activeGoal(store.state);
  for (const { thread, desired } of io.alive)
    hold(!thread.goalId || thread.goalId === goal?.id || desired.stop, "a paused goal has no working thread");
  for (const { goalId, status } of store.state.open.values())
    hold(!goalId || goalId === goal?.id || status !== "queued", "a paused goal has no queued thread");
  const isListening = goal ? goal.phase === "waiting" : !loop.is("held");
  checkQuestions(world, isListening && loop.is("quiet") && pi.ctx.isIdle());
}

/** A goal that changed since the last boundary is told at the next one. */
export function checkRequest({ store, session, pi }) {
  store.sync();
  const goal = activeGoal(store.state);
  if (!goal || store.readOnly || unreadObjective(store.state)?.occasion.match(/started|changed/)) return;
  const branch = session.getBranch();
  const context = branch.slice(branch.findLastIndex(({ type }) => type === "compaction") + 1);
  hold(
    context.some((entry) => wordsOf(entry).includes(goal.objective)),
    "every request of a goal holds its objective",
  );
  hold(pi.activeTools.includes("goal_update"), "every request of a goal offers the way to end it");
  hold(!goal.wait, "a goal that waits makes no request");
  hold(goal.value.active?.measuring !== "trial", "the model does not work under its own trial");
  hold(goal.phase !== "verifying", "the model does not work under its own check");
}

export function checkToolStart(world, child) {
  const thread = world.store.state.open.get(child.thread.id);
  hold(thread?.status === "active" && !thread.stop, "no tool starts after a stop");
}

/** Checked before the session is left or reloaded, and at the end. */
export function checkReplay(world) {
  const replayed = world.newStore();
  world.store.sync();
  replayed.subscribe(({ restored }) => hold(restored.damage === undefined, "the log replays without damage"));
  replayed.restore("reload");
  deepStrictEqual(replayed.state, world.store.state, "Broken: live state equals replay");
  deepStrictEqual(replayed.spend(), world.store.spend(), "Broken: live spend equals replay");
}

/** Folds the branch one entry at a time, as a crash at each entry would leave it. */
export function checkPrefixes({ session, store }) {
  let state = EMPTY_STATE;
  for (const entry of session.getBranch()) state = evolve(state, toLogEntry(entry).facts).state;
  deepStrictEqual(state, store.state, "Broken: folding entry by entry equals folding at once");
}

/** With `settled`, the user has spoken last, so nothing may be outstanding. */
export function checkDeliveries(world, settled) {
  for (const count of arrivalsOn(world.session.getBranch()))
    hold(count === 1 || (count === 0 && !settled), "each report arrives exactly once per branch");
}

/** The history marks each interrupt in the session, and names the batch of each resume that it asks for. */
export function checkKills({ session }) {
  const killed = new Set();
  for (const { customType, data } of session.getBranch()) {
    if (customType === "interrupted") killed.add(data);
    for (const { type, threadId, batch } of data?.events ?? []) {
      if (type !== "thread.resumed") continue;
      hold(!killed.has(threadId) || batch.startsWith("by-name"), "a kill is final");
      killed.delete(threadId);
    }
  }
}
