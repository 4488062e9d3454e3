import { deepStrictEqual } from "node:assert";
import { toLogEntry } from "../../effects/log/facts.ts";
import { runId } from "../../machines/decide-run.ts";
import { evolve } from "../../machines/evolve.ts";
import { activeGoal, EMPTY_STATE, unreadBrief, worthWaiting } from "../../machines/state.ts";
import { arrivalsOn } from "../support/deliveries.ts";

export function hold(condition, invariant) {
  if (!condition) throw new Error(`Broken: ${invariant}`);
}

const factsOf = (world) => world.session.getBranch().flatMap((entry) => toLogEntry(entry).facts);

/** Checked after every step. `highWater` remembers the most that each goal had spent. */
export function checkAlways(world, highWater) {
  const { store, hosts, clock } = world;
  store.sync();
  const { state } = store;
  const writers = hosts.alive
    .filter(({ thread }) => thread.spec.access === "write")
    .map(({ thread }) => thread.spec.worktreeId ?? thread.spec.checkout);
  hold(new Set(writers).size === writers.length, "one writer per checkout");
  for (const { id, thread } of hosts.alive) {
    const now = state.open.get(thread.id);
    hold(now?.status === "active" && runId(now) === id, "no process outlives its thread");
  }
  if (store.readOnly) return;
  for (const goalId of store.ledger.goalIds) {
    const spend = store.ledger.spendOf(goalId);
    const before = highWater.get(goalId) ?? spend;
    hold(
      ["tokens", "turns", "timeMs"].every((key) => spend[key] >= before[key]) && spend.cost > before.cost - 1e-9,
      "spend never falls",
    );
    highWater.set(goalId, spend);
  }
  const goal = activeGoal(state);
  if (!goal || world.run || world.waker.isPending) return;
  const waitsForTimer =
    goal.phase === "backingOff" && [...clock.timers].some(({ at }) => at <= Math.max(goal.retryAt, clock.now()));
  const waitsForThread =
    goal.phase === "waiting" && worthWaiting(state) && (hosts.processes.size > 0 || clock.timers.size > 0);
  hold(waitsForTimer || waitsForThread, "an active goal is working or waiting on something named");
}

/** A goal that changed since the last boundary is told at the next one. */
export function checkRequest({ store, session }) {
  store.sync();
  const goal = activeGoal(store.state);
  if (!goal || store.readOnly || unreadBrief(store.state)?.occasion.match(/started|changed/)) return;
  const branch = session.getBranch();
  const context = branch.slice(branch.findLastIndex(({ type }) => type === "compaction") + 1);
  hold(
    context.some(({ content }) => content?.includes(goal.objective)),
    "every request of a goal holds its objective",
  );
}

export function checkToolStart(world, child) {
  const thread = world.store.state.open.get(child.thread.id);
  hold(thread?.status === "active" && !thread.stop, "no tool starts after a stop");
}

/** Checked before the session is left or reloaded, and at the end. */
export function checkReplay(world) {
  const { launches } = world.hosts;
  const replayed = world.newStore();
  world.store.sync();
  // An illegal event anywhere would be damage, and a prefix's events are legal if the whole log's are.
  hold(replayed.replay() === undefined, "every prefix of the log replays");
  hold(world.hosts.launches === launches, "replay launches nothing");
  deepStrictEqual(replayed.state, world.store.state, "Broken: live state equals replay");
  deepStrictEqual(replayed.spend(), world.store.spend(), "Broken: live spend equals replay");
}

/** Folds the branch one entry at a time, as a crash at each entry would leave it. */
export function checkPrefixes(world) {
  let state = EMPTY_STATE;
  for (const fact of factsOf(world)) {
    const next = evolve(state, [fact]);
    hold(fact.kind !== "unreadable" && next.illegal.length === 0, "every prefix of the log replays");
    state = next.state;
  }
}

/** With `settled`, the user has spoken last, so nothing may be outstanding. */
export function checkDeliveries(world, settled) {
  for (const count of arrivalsOn(world.session.getBranch()))
    hold(count === 1 || (count === 0 && !settled), "each report arrives exactly once per branch");
}
