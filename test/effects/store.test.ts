import { expect, test } from "vitest";
import { Store } from "../../effects/log/store.ts";
import { SimClock } from "../simulation/sim-clock.ts";
import { SimSession } from "../simulation/sim-session.ts";

const start = { type: "startGoal", goalId: "g", objective: "o", options: { limits: {} }, replace: false };

function openStore(onError) {
  const clock = new SimClock();
  const session = new SimSession(clock);
  return {
    session,
    store: new Store({ reader: session, writer: session, sessionId: "s", clock, policy: {}, onError }),
  };
}

test("a subscriber that throws neither keeps the change from the others nor makes it look failed", () => {
  const seen = [];
  const { store } = openStore((error) => seen.push(error.message));
  store.subscribe(() => {
    throw new Error("broken");
  });
  store.subscribe(({ events }) => seen.push(events[0].type));
  expect(store.dispatch(start)).toMatchObject([{ type: "goal.started" }]);
  store.dispatch({ type: "clearGoal" });
  expect(seen).toEqual(["broken", "goal.started", "broken", "goal.cleared"]);
});

test("a move in the tree that Pi has yet to announce is recovered from before anything acts on it", () => {
  const { store, session } = openStore(expect.unreachable);
  store.dispatch(start);
  const whileActive = session.leafId;
  store.dispatch({ type: "clearGoal" });
  const seen = [];
  store.subscribe(() => seen.push(store.state.goal.status));
  session.leafId = whileActive;
  store.sync();
  expect(seen).toEqual(["paused"]);
});
