import { SimWorld } from "./sim-world.ts";

export const update = (args) => ({ calls: [{ name: "goal_update", arguments: { evidence: "e", ...args } }] });

/**
 * Runs a goal on the simulated clock until it stops. `script(step, world)` gives each response, and may add `toolMs`.
 * Returns the world, and when each request was made.
 */
export async function playGoal(script, options = {}) {
  const world = new SimWorld(queueMicrotask);
  const { clock, pi, store } = world;
  const start = clock.now();
  const times = [];
  pi.api.registerTool({ name: "bash", execute: async () => ({ content: [] }) });
  store.dispatch({ type: "startGoal", goalId: "g", objective: "o", options: { limits: {}, ...options } });
  for (await world.settle(); store.state.goal.status === "active"; await world.settle()) {
    if (pi.resting?.at === "response") {
      times.push(clock.now() - start);
      const { toolMs, ...response } = script(times.length - 1, world);
      pi.goOn({ ...response, slowSibling: !!toolMs });
      await world.settle();
      clock.time += toolMs ?? 0;
    } else if (pi.resting) pi.goOn();
    else await clock.advance(clock.nextAt - clock.now());
  }
  return { goal: store.state.goal, times, world };
}
