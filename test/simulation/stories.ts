import { REPORT, SPEC } from "../support/given.ts";
import { SimWorld } from "./sim-world.ts";

export const update = (args) => ({ calls: [{ name: "goal_update", arguments: { evidence: "e", ...args } }] });

/**
 * Runs a goal on the simulated clock until it stops. `script(step, world)` gives each response, and may add `toolMs`.
 * Returns the world, and when each request was made.
 */
export async function playGoal(script, options = {}, playChild = undefined) {
  const world = new SimWorld(queueMicrotask);
  const { clock, pi, store } = world;
  const start = clock.now();
  const times = [];
  pi.api.registerTool({ name: "bash", execute: async () => ({ content: [] }) });
  store.dispatch({ type: "startGoal", goalId: "g", objective: "o", options: { limits: {}, ...options } });
  for (await world.settle(); store.state.goal.status === "active"; await world.settle()) {
    const child = world.io.alive.find(({ desired }) => !desired.hold);
    if (child) playChild(child, world);
    else if (pi.resting?.at === "response") {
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

const HOUR = 3_600_000;

/**
 * A goal with three threads meets a limit of five hours, at the parent too if it `isAwake`.
 * Returns when each request was made that the limit refused, after the first round of them.
 */
export async function playUsageLimit({ isStated, isAwake }) {
  const refused = [];
  let end;
  const meetsLimit = (now) => {
    end ??= now + 5 * HOUR;
    if (now < end && now > end - 5 * HOUR) refused.push(now - end + 5 * HOUR);
    return now < end;
  };
  const threads = ["a", "b", "c"].map((threadId) => ({
    threadId,
    task: threadId,
    label: "t",
    remarks: [],
    spec: { ...SPEC, deadlineMs: HOUR / 2 },
  }));
  function parent(step, { store, clock }) {
    if (step === 0) store.dispatch({ type: "spawn", batch: "b", threads });
    if ((step > 0 || isAwake) && meetsLimit(clock.now()))
      return { error: `429 usage limit${isStated ? `. Try again in ${end - clock.now()}ms` : ""}` };
    return store.state.open.size > 0 ? {} : update({ status: "complete" });
  }
  function child(one, { io, clock }) {
    if (!meetsLimit(clock.now())) return io.step(one, "finish", 1);
    const fault = { kind: "rateLimit", message: "usage limit", retryAfterMs: isStated ? end - clock.now() : undefined };
    io.end(one, { kind: "faulted", report: REPORT, fault, responses: 0 });
  }
  const { goal, world } = await playGoal(parent, {}, child);
  return { goal, refused, threads: [...world.store.state.threads.values()] };
}
