import * as fc from "fast-check";
import {
  checkAlways,
  checkDeliveries,
  checkKills,
  checkPrefixes,
  checkQuestions,
  checkReplay,
  checkRequest,
  checkToolStart,
  hold,
} from "./invariants.ts";
import { SimWorld } from "./sim-world.ts";
import { deliverAll, endCheck, endMerge, endTrial, endUndo, respond, STEPS } from "./steps.ts";

const NAMES = Object.entries(STEPS).flatMap(([name, [weight]]) => Array(weight).fill(name));

/** Every state that some history has rested in, as `machine.path.to.state`. */
export const restedIn = new Set();

function noteRest(path, value) {
  if (typeof value === "string") restedIn.add(`${path}.${value}`);
  else for (const [key, inner] of Object.entries(value ?? {})) noteRest(`${path}.${key}`, inner);
}

class Step {
  constructor(code) {
    this.name = NAMES[code % NAMES.length];
    this.n = Math.floor(code / NAMES.length);
  }

  check = () => true;

  async run(highWater, { world, scheduler }) {
    await STEPS[this.name][1](world, this.n, scheduler);
    await world.settle();
    checkAlways(world, highWater, scheduler.count());
    const { goal, threads, worktrees, record } = world.store.state;
    noteRest("goal", goal?.value);
    noteRest("record", record.value);
    noteRest("parent", world.loop.snapshot.value);
    for (const { value } of threads.values()) noteRest("thread", value);
    for (const { value } of worktrees.values()) noteRest("worktree", value);
  }

  toString() {
    return `${this.name}(${this.n})`;
  }
}

/** The user speaks, and the model answers. */
async function chat(world) {
  world.pi.abort();
  for (let round = 0; !world.pi.ctx.isIdle() && round < 5; round++) {
    await respond(world, () => ({}));
    world.pi.abort();
    await world.settle();
  }
  await world.pi.prompt();
  await respond(world, () => ({}));
  await world.settle();
}

/** Lets everything end well, so that whatever is still outstanding afterwards has been lost. */
async function drain(world, scheduler) {
  const { io } = world;
  if (world.session.diskFull) world.restart();
  io.foreignLock = false;
  const isBusy = () =>
    world.store.state.open.size + io.lockOwners.size + io.checks.size + io.trials.size > 0 || !world.pi.ctx.isIdle();
  for (let round = 0; round === 0 || isBusy(); round++) {
    hold(round < 200, "every thread, check and merge ends");
    for (const { id, phase } of world.store.state.open.values())
      if (phase === "asking")
        world.store.dispatch({ type: "steer", threadId: id, steerId: `s${++world.ids}`, message: "so" });
    for (const child of io.alive) io.step(Object.assign(child, { asking: false }), "finish", 1);
    endCheck(world, 1);
    endTrial(world, 0);
    endMerge(world, 0);
    endUndo(world, 0);
    await deliverAll(scheduler);
    await world.clock.advance(5000, 200);
    await world.settle();
    await respond(world, () => ({}));
    await world.settle();
  }
  await chat(world);
  checkQuestions(world, true);
}

const steps = fc.commands([fc.noBias(fc.nat(NAMES.length * 256 - 1)).map((code) => new Step(code))], {
  maxCommands: 100,
  size: "max",
});

/** Any history keeps every invariant. One seed reproduces a failure. */
export const histories = fc.asyncProperty(steps, fc.scheduler(), async (commands, scheduler) => {
  const world = new SimWorld((deliver) => scheduler.schedule(Promise.resolve()).then(deliver).catch(world.fail));
  world.requestMade = () => checkRequest(world);
  world.toolStarted = (child) => checkToolStart(world, child);
  await fc.asyncModelRun(() => ({ model: new Map(), real: { world, scheduler } }), commands);
  await drain(world, scheduler);
  checkReplay(world);
  checkPrefixes(world);
  checkKills(world);
  checkDeliveries(world, true);
  world.close();
  await world.settle();
  const { processes, lockOwners, checks, trials, presences, spareHosts, recorders } = world.io;
  hold(
    processes.size +
      lockOwners.size +
      checks.size +
      trials.size +
      presences +
      spareHosts +
      recorders +
      world.clock.timers.size ===
      0,
    "nothing outlives the session",
  );
});
