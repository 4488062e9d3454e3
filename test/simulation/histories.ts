import * as fc from "fast-check";
import { interruptedThreads } from "../../machines/decide-goal.ts";
import { SPEC } from "../support/given.ts";
import {
  checkAlways,
  checkDeliveries,
  checkPrefixes,
  checkReplay,
  checkRequest,
  checkToolStart,
  hold,
} from "./invariants.ts";
import { SimWorld } from "./sim-world.ts";

const pick = (items, n) => items[n % items.length];
const threadIds = (world, n) => [pick([...world.store.state.threads.keys()], n)].filter(Boolean);
const LIMITS = [{}, {}, { tokens: 900 }, { turns: 3 }, { timeMs: 40_000 }, { cost: 0.2 }];

function spawn(world, n) {
  const ids = Array.from({ length: 1 + (n % 3) }, () => `t${++world.ids}`);
  const threads = ids.map((threadId, index) => {
    const kind = pick(["read", "write", "write", "worktree"], (n >> 2) + index);
    const spec = {
      ...SPEC,
      access: kind === "read" ? "read" : "write",
      worktreeId: kind === "worktree" ? threadId : undefined,
      deadlineMs: 60_000,
      fallbackModels: n & 16 ? ["other/m"] : [],
    };
    return { threadId, task: "task", label: "t", remarks: [], spec, after: n & 32 ? ids[index - 1] : undefined };
  });
  world.store.dispatch({ type: "spawn", batch: ids[0], threads });
  return ids;
}

/** What the user and the model can both do to threads. */
const CONTROLS = [
  (world, n) => ({ type: "steer", threadId: threadIds(world, n)[0], steerId: `s${++world.ids}`, message: "hi" }),
  (world, n) => ({ type: "interrupt", threadIds: threadIds(world, n), reason: "stop", force: n % 3 === 0 }),
  (world, n) => ({ type: "resume", threadIds: threadIds(world, n), batch: `b${++world.ids}` }),
  (world, n) => ({ type: "close", threadIds: threadIds(world, n) }),
];
const control = (world, n) => void world.store.dispatch(pick(CONTROLS, n)(world, n >> 2));

function claim(world, n) {
  world.store.dispatch({
    type: "claim",
    status: pick(["complete", "complete", "blocked", "paused"], n),
    evidence: "evidence",
  });
  world.store.dispatch({
    type: "endVerification",
    evidence: "evidence",
    failure: n & 4 ? { by: "check", summary: "no" } : undefined,
  });
}

function resumeGoal(world, n) {
  const { state } = world.store;
  const ids = state.goal ? interruptedThreads(state, state.goal).map(({ id }) => id) : [];
  world.store.dispatch({
    type: "resumeGoal",
    options: { limits: n & 1 ? { tokens: 1e6, turns: 99, timeMs: 1e9, cost: 99 } : {} },
    batch: `b${++world.ids}`,
    threadIds: ids,
  });
}

/** Leaves the branch. Looking at history must neither launch nor request anything. */
const leave = (move) => (world, n) => {
  checkReplay(world);
  checkDeliveries(world, false);
  const { launches } = world.hosts;
  const wasRunning = world.run;
  move(world, n);
  hold(world.hosts.launches === launches && (wasRunning || !world.run), "restoring spends nothing");
};

const DEEDS = [
  "tool",
  "tool",
  "finish",
  "finish",
  "finish",
  "ask",
  "note",
  "rateLimit",
  "transient",
  "unavailable",
  "die",
];
const reportsOf = ({ store, conductor }) =>
  [...store.state.outbox.values()].filter((letter) => letter.kind === "report" && conductor.isUnread(letter));

/** Each step of a history, with its weight. `n` picks among its variants. */
const STEPS = {
  startGoal: [
    3,
    (world, n) =>
      world.store.dispatch({
        type: "startGoal",
        goalId: `g${++world.ids}`,
        objective: `objective ${world.ids}.`,
        replace: n % 4 === 0,
        options: { limits: pick(LIMITS, n >> 2), verify: n & 2 ? "check" : undefined },
      }),
  ],
  resumeGoal: [3, resumeGoal],
  changeGoal: [
    1,
    (world, n) =>
      world.store.dispatch(
        pick(
          [
            { type: "pauseGoal", cause: "user", reason: "r" },
            { type: "clearGoal" },
            { type: "editGoal", objective: `objective ${++world.ids}.` },
          ],
          n,
        ),
      ),
  ],
  userSpeaks: [2, (world) => world.speak()],
  userSpawns: [
    2,
    (world, n) => {
      spawn(world, n);
      world.conductor.held = false;
    },
  ],
  userControls: [3, control],
  escape: [
    1,
    (world) => {
      world.conductor.escape();
      if (world.run) world.run.aborted = true;
    },
  ],
  modelSpawns: [4, (world, n) => world.respond({ useTool: () => world.conductor.adopt(spawn(world, n)) })],
  modelControls: [2, (world, n) => world.respond({ useTool: () => control(world, n), fresh: n % 2 === 0 })],
  modelCollects: [1, (world) => world.respond({ useTool: () => reportsOf(world) })],
  modelClaims: [2, (world, n) => world.respond({ useTool: () => claim(world, n) })],
  modelStops: [6, (world) => world.respond({})],
  providerFails: [
    1,
    (world, n) => world.respond({ fault: { kind: pick(["rateLimit", "transient", "unavailable"], n), message: "no" } }),
  ],
  child: [
    12,
    ({ hosts }, n) => hosts.alive.length > 0 && hosts.step(pick(hosts.alive, n >> 4), pick(DEEDS, n), n & 8 ? 2 : 1),
  ],
  deliver: [
    10,
    (_world, n, scheduler) => scheduler.count() > 0 && scheduler.waitNext(Math.min(scheduler.count(), 1 + (n % 3))),
  ],
  time: [3, (world, n) => world.clock.advance(pick([50, 300, 2000, 10_000, 50_000], n))],
  compact: [
    1,
    (world, n) => {
      world.compact(n % 2 === 1);
    },
  ],
  foreignLock: [
    1,
    ({ hosts }, n) => {
      hosts.foreignLock = n % 3 === 0;
    },
  ],
  reload: [
    1,
    (world) => {
      checkReplay(world);
      world.reload();
    },
  ],
  restart: [1, leave((world) => world.restart())],
  fork: [1, leave((world, n) => world.restart(pick(world.session.entries, n)?.id))],
  moveInTree: [
    1,
    leave(
      (world, n) =>
        world.session.entries.length > 0 && !world.session.diskFull && world.moveTo(pick(world.session.entries, n).id),
    ),
  ],
  diskFails: [
    1,
    (world, n) => {
      world.session.diskFull ||= n % 4 === 0;
    },
  ],
};

const NAMES = Object.entries(STEPS).flatMap(([name, [weight]]) => Array(weight).fill(name));

class Step {
  constructor(code) {
    this.name = NAMES[code % NAMES.length];
    this.n = Math.floor(code / NAMES.length);
  }

  check = () => true;

  async run(highWater, { world, scheduler }) {
    await STEPS[this.name][1](world, this.n, scheduler);
    checkAlways(world, highWater);
  }

  toString() {
    return `${this.name}(${this.n})`;
  }
}

/** Lets everything end well, so that whatever is still outstanding afterwards has been lost. */
async function drain(world, scheduler) {
  if (world.session.diskFull) world.restart();
  world.hosts.foreignLock = false;
  for (let round = 0; world.store.state.open.size > 0 || world.run || round === 0; round++) {
    hold(round < 200, "every thread ends");
    for (const thread of world.store.state.open.values()) {
      if (thread.phase === "asking")
        world.store.dispatch({ type: "steer", threadId: thread.id, steerId: `s${++world.ids}`, message: "so" });
    }
    for (const child of world.hosts.alive) world.hosts.step(Object.assign(child, { asking: false }), "finish", 1);
    while (scheduler.count() > 0) await scheduler.waitNext(scheduler.count());
    world.clock.advance(5000);
    world.respond({});
  }
  world.speak();
  world.respond({});
}

const steps = fc.commands([fc.noBias(fc.nat(NAMES.length * 256 - 1)).map((code) => new Step(code))], {
  maxCommands: 80,
  size: "max",
});

/** Any history keeps every invariant. One seed reproduces a failure. */
export const histories = fc.asyncProperty(steps, fc.scheduler(), async (commands, scheduler) => {
  const failures = [];
  const world = new SimWorld((deliver) =>
    scheduler
      .schedule(Promise.resolve())
      .then(deliver)
      .catch((error) => failures.push(error)),
  );
  world.requestMade = () => checkRequest(world);
  world.toolStarted = (child) => checkToolStart(world, child);
  await fc.asyncModelRun(() => ({ model: new Map(), real: { world, scheduler } }), commands);
  await drain(world, scheduler);
  if (failures.length > 0) throw failures[0];
  checkReplay(world);
  checkPrefixes(world);
  checkDeliveries(world, true);
  world.close();
});
