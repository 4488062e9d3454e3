// What can happen in a history. `n` picks among the variants of a step.
import { interruptedThreads } from "../../machines/thread/resume.ts";
import { bestOf } from "../../reducers/goal/score.ts";
import { BASELINE, SPEC } from "../support/given.ts";
import { checkDeliveries, checkKills, checkReplay, hold } from "./invariants.ts";

const pick = (items, n) => items[n % items.length];
const LIMITS = [{}, {}, {}, { tokens: 900 }, { turns: 3 }, { timeMs: 40_000 }, { cost: 0.2 }];
const DEEDS = "tool tool finish finish finish finish ask ask ask note rateLimit transient unavailable die".split(" ");
const ERRORS = ["429 rate limit", "503 overloaded", "401 invalid api key"];

/** One of the threads that the test `fits`, if there is any; else any thread. */
function someThread({ store }, n, fits = () => true) {
  const all = [...store.state.threads.values()];
  return (pick(all.filter(fits), n) ?? pick(all, n))?.id ?? "none";
}

function spawn(world, n) {
  const ids = Array.from({ length: 1 + (n % 3) }, () => `t${++world.ids}`);
  const threads = ids.map((threadId, index) => {
    const kind = pick(["read", "write", "worktree", "worktree"], (n >> 2) + index);
    const spec = {
      ...SPEC,
      access: kind === "read" ? "read" : "write",
      worktreeId: kind === "worktree" ? threadId : undefined,
      deadlineMs: 60_000,
      inheritsModel: index === 0,
      fallbackModels: n & 16 ? ["other/m"] : [],
    };
    return { threadId, task: "task", label: "t", remarks: [], spec, after: n & 32 ? ids[index - 1] : undefined };
  });
  world.store.dispatch({ type: "spawn", batch: ids[0], threads });
  return ids;
}

function interrupt(world, n, by) {
  const threadId = someThread(world, n >> 2, ({ status }) => (status === "active") === (n % 4 !== 3));
  world.store.dispatch({ type: "interrupt", threadIds: [threadId], by, reason: "stop", force: n % 2 === 0 });
  if (!world.store.readOnly) world.session.add({ type: "custom", customType: "interrupted", data: threadId });
}

const resume = (world, n) =>
  world.store.dispatch({ type: "resume", threadIds: [someThread(world, n)], batch: `by-name${++world.ids}` });

const isAsking = ({ phase }) => phase === "asking";
/** An answer to a finished thread is a resume, which looks up its model. */
function steerable(world, n) {
  const thread = world.store.state.threads.get(someThread(world, n, isAsking));
  return thread?.question && thread.report ? "none" : (thread?.id ?? "none");
}

const isMergeable = ({ spec, report }) => spec.worktreeId && report;

/** What the user and the model can both do to threads. */
const CONTROLS = [
  (world, n) => ({ action: "steer", threadId: steerable(world, n), message: "hi" }),
  (world, n, by) => () => interrupt(world, n, by),
  (world, n) => () => resume(world, n),
  (world, n) => ({ action: "close", threadId: someThread(world, n) }),
  (world, n) => ({ action: "merge", threadId: someThread(world, n, isMergeable) }),
];
const control = (world, n, by) => pick(CONTROLS, n)(world, n >> 3, by);

/** The model's next response. If Pi rests anywhere else, it goes on from there first. */
export async function respond(world, response) {
  if (world.pi.resting && world.pi.resting.at !== "response") {
    world.pi.goOn();
    await world.settle();
  }
  if (world.pi.resting?.at === "response") world.pi.goOn(response());
}

const calling = (request) => (world, n) =>
  respond(world, () => ({
    calls: [{ name: "subagent", arguments: { request: request(world, n), n } }],
    slowSibling: n % 3 === 0,
    thenCompact: n % 11 === 0,
  }));

function resumeGoal({ store }, n) {
  const threadIds = store.state.goal ? interruptedThreads(store.state, store.state.goal).map(({ id }) => id) : [];
  const limits = n & 1 ? { tokens: 1e6, turns: 99, timeMs: 1e9, cost: 99 } : {};
  store.dispatch({
    type: "resumeGoal",
    options: { limits, ...(n % 7 === 0 && { verify: `check${n}` }) },
    batch: `b${n}`,
    threadIds,
  });
}

const pauseGoal = { type: "pauseGoal", cause: "user", reason: "r" };

export function endCheck({ io }, n) {
  for (const check of io.checks) {
    if (n % 8 === 0) check.reject(new Error("No shell."));
    else {
      const edits = n % 5 === 0 ? [{ path: "a.test.js", change: "deleted" }] : [];
      check.resolve({ output: "output", edits, failure: n % 3 === 0 ? "exited with status 1" : undefined });
    }
  }
}

export function endTrial({ io, store }, n) {
  for (const trial of [...io.trials]) {
    const outcome = trial.isRestore ? "unfinished" : pick(["kept", "kept", "lost", "checkFailed", "forbidden"], n);
    const runs = { kept: [bestOf(store.state.goal.score) - 10], lost: [1000] }[outcome] ?? [];
    const latest = store.state.checkpoints.length - 1;
    const { best, isStale } = store.state.goal.score;
    const again = isStale && !trial.isRestore ? { ...best, checkpoint: latest } : undefined;
    io.trials.delete(trial);
    trial.answer(
      n % 13 === 12
        ? { problem: "HEAD has moved." }
        : { best: again, trial: { outcome, runs, checkpoint: latest, settled: latest } },
    );
  }
}

export function endMerge({ io }, n) {
  const ends = [
    { type: "worktree.merged", base: "h", files: ["f"], fileCount: 1 },
    { type: "worktree.conflicted", files: ["f"] },
    { type: "worktree.branched", branch: "b", commit: "c" },
    { type: "worktree.merge_refused", code: "conflict", reason: "no" },
  ];
  for (const merge of io.merges) n % 8 === 7 ? merge.reject(new Error("Git failed.")) : merge.resolve([pick(ends, n)]);
}

function checkpoint({ store }, n) {
  const { goal, checkpoints } = store.state;
  const taken = { tree: `tree${n}`, by: pick(["goal", "user"], n), files: 1, added: 1, removed: 0, store: "s" };
  store.dispatch({ type: "addCheckpoints", goalId: goal?.id, after: checkpoints.at(-1)?.tree, checkpoints: [taken] });
}

function undo(world, n) {
  checkpoint(world, n);
  world.store.dispatch({ type: "startUndo", number: 0, from: `tree${n}`, to: "tree0" });
}

export function endUndo({ io }, n) {
  const undone = { type: "checkpoint.undone", files: ["f"], fileCount: 1, leftAlone: [] };
  for (const undo of io.undos) n % 4 === 3 ? undo.reject(new Error("Disk full.")) : undo.resolve(undone);
}

export const deliverAll = async (scheduler) => {
  while (scheduler.count() > 0) await scheduler.waitNext(scheduler.count());
};

function finishAll({ io }, scheduler) {
  for (const child of io.alive) io.step(child, "finish", 1);
  return deliverAll(scheduler);
}

const byUser = (world, request) => void world.act(request, { byModel: false }).catch(world.fail);

/** Leaves the branch. Looking at history must neither start nor request anything, now or a moment later. */
const leave = (move) => async (world, n, scheduler) => {
  checkReplay(world);
  checkDeliveries(world, false);
  checkKills(world);
  const before = [world.io.started, world.requests];
  if ((await move(world, n, scheduler)) === false) return;
  await world.settle();
  await world.clock.advance(1000);
  await world.settle();
  hold(
    world.io.started === before[0] && world.requests === before[1] && !world.pi.isRunning,
    "restoring spends nothing",
  );
};

async function moveInTree(world, n, scheduler) {
  const { session, pi } = world;
  if (session.entries.length === 0 || session.diskFull || !pi.ctx.isIdle()) return false;
  return world.moveTo(pick(session.entries, n >> 1).id, n % 2 ? () => finishAll(world, scheduler) : undefined);
}

/** Each step, with its weight. */
export const STEPS = {
  startGoal: [
    4,
    (world, n) =>
      world.store.dispatch({
        type: "startGoal",
        goalId: `g${++world.ids}`,
        objective: `objective ${world.ids}.`,
        replace: n % 8 === 0,
        options: {
          limits: pick(LIMITS, n >> 2),
          verify: n & 2 ? "check" : undefined,
          review: n % 2 === 1,
          ...(n % 3 === 0 && { minimize: "score", target: n & 16 ? 85 : undefined }),
        },
        baseline: n % 3 === 0 ? BASELINE : undefined,
      }),
  ],
  resumeGoal: [4, resumeGoal],
  changeGoal: [
    2,
    (world, n) => {
      const edit = { type: "editGoal", objective: `objective ${++world.ids}.`, options: { limits: {} } };
      world.store.dispatch(pick([pauseGoal, pauseGoal, { type: "clearGoal" }, edit], n));
    },
  ],
  userSpeaks: [2, (world) => world.pi.prompt()],
  userSpawns: [
    2,
    (world, n) => {
      spawn(world, n);
      world.loop.send({ type: "release" });
    },
  ],
  userControls: [6, (world, n) => byUser(world, control(world, n, "user"))],
  escape: [
    1,
    ({ loop, pi }, n) => {
      // Over RPC there is no key to see, only the abort.
      if (n % 2) loop.escape();
      pi.abort();
    },
  ],
  modelSpawns: [
    4,
    calling((world, n) => () => world.loop.send({ type: "threadsStarted", threadIds: spawn(world, n) })),
  ],
  modelControls: [3, calling((world, n) => control(world, n, "parent"))],
  modelLooks: [3, calling((_world, n) => ({ action: n & 8 ? "collect" : "wait", all: true, timeoutMs: 20_000 }))],
  modelClaims: [
    5,
    (world, n) => {
      const status = pick(["complete", "complete", "complete", "complete", "blocked", "paused"], n);
      return respond(world, () => ({
        calls: [{ name: "goal_update", arguments: { status, evidence: "evidence" } }],
        slowSibling: n % 5 === 0,
      }));
    },
  ],
  modelGivesUp: [
    1,
    async (world) => {
      const blocked = { calls: [{ name: "goal_update", arguments: { status: "blocked", evidence: "no key" } }] };
      for (const response of [blocked, blocked, blocked]) {
        await respond(world, () => response);
        await world.settle();
      }
    },
  ],
  limitFalls: [
    1,
    async (world, n) => {
      world.store.dispatch({
        type: "resumeGoal",
        options: { limits: { tokens: world.store.spend().tokens + 1 } },
        batch: `b${n}`,
        threadIds: [],
      });
      for (const isWrapUp of [false, true]) {
        if (isWrapUp && n % 2) await world.pi.prompt();
        await respond(world, () => ({}));
        await world.settle();
      }
    },
  ],
  modelWaits: [
    3,
    (world, n) => {
      const wait = {
        status: "waiting",
        evidence: "CI",
        seconds: pick([1, 30, 1200, -1], n),
        until: pick(["", "ci", "ci", "forbidden"], n >> 2),
      };
      const sibling = n & 16 ? [{ name: "goal_update", arguments: { status: "working", evidence: `- [ ] ${n}` } }] : [];
      return respond(world, () => ({
        calls: [...sibling, { name: "goal_update", arguments: wait }],
        slowSibling: n % 3 === 0,
      }));
    },
  ],
  userSwitchesModel: [
    1,
    ({ store }, n) => {
      store.dispatch({ type: "followParent", model: pick(["p/m", "p/other"], n) });
      store.dispatch({ type: "recoverGoal", byAnswer: false });
    },
  ],
  conditionChanges: [
    1,
    ({ io }, n) => {
      io.isConditionMet = n % 2 === 0;
    },
  ],
  childAsksAgain: [
    4,
    (world, n, scheduler) => {
      const child = pick(world.io.alive, n);
      if (child?.asking)
        world.store.dispatch({ type: "steer", threadId: child.thread.id, steerId: `s${++world.ids}`, message: "so" });
      if (child) world.io.step(child, "ask", 1);
      return deliverAll(scheduler);
    },
  ],
  childrenFinish: [2, (world, _n, scheduler) => finishAll(world, scheduler)],
  userMerges: [2, (world, n) => byUser(world, { action: "merge", threadId: someThread(world, n, isMergeable) })],
  modelStops: [
    6,
    async (world, n) => {
      if (n % 4 === 0 && world.loop.is("lastReply")) await world.pi.prompt();
      await respond(world, () => ({}));
    },
  ],
  providerFails: [1, (world, n) => respond(world, () => ({ error: pick(ERRORS, n) }))],
  child: [16, ({ io }, n) => io.alive.length > 0 && io.step(pick(io.alive, n >> 4), pick(DEEDS, n), n & 8 ? 2 : 1)],
  deliver: [
    12,
    (_world, n, scheduler) => scheduler.count() > 0 && scheduler.waitNext(Math.min(scheduler.count(), 1 + (n % 3))),
  ],
  checkEnds: [2, endCheck],
  modelTries: [
    2,
    (world, n) => {
      for (const change of world.io.recorders > 0 ? [2 * n, 2 * n + 2] : []) checkpoint(world, change);
      return respond(world, () => ({}));
    },
  ],
  trialEnds: [4, endTrial],
  mergeEnds: [2, endMerge],
  filesChange: [1, ({ io, store }, n) => io.recorders > 0 && checkpoint({ store }, n)],
  userUndoes: [1, undo],
  undoEnds: [3, endUndo],
  time: [3, (world, n) => world.clock.advance(pick([50, 300, 2000, 10_000, 50_000], n))],
  compact: [1, (world) => void world.pi.compact().catch(world.fail)],
  foreignLock: [
    1,
    ({ io }, n) => {
      io.foreignLock = n % 3 === 0;
    },
  ],
  reload: [
    1,
    (world) => {
      checkReplay(world);
      world.reload();
    },
  ],
  restart: [1, leave((world, n) => world.restart(n % 2 ? pick(world.session.entries, n >> 1)?.id : undefined))],
  moveInTree: [1, leave(moveInTree)],
  diskFails: [
    1,
    (world, n) => {
      world.session.diskFull ||= n % 8 === 0;
    },
  ],
};
