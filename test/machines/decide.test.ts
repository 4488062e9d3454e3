import { describe, expect, test } from "vitest";
import { schedule } from "../../machines/thread/schedule.ts";
import { wanted } from "../../machines/wanted.ts";
import { context, given, goal, REPORT, running, SPEC, spawned, started, stateAfter, thread } from "../support/given.ts";

const outage = { type: "failTurn", fault: { kind: "transient", message: "overloaded" } };
const complete = { type: "claim", status: "complete", evidence: "e" };
const update = (event) => ({ type: "updateLaunch", threadId: "a", launchId: "a:1:1", update: event });
const ended = (kind, more) => update({ kind: "ended", outcome: { kind, report: REPORT, ...more } });
const writer = { access: "write" };
const timersOf = (state) => wanted(state, context()).filter(({ kind }) => kind === "timer");
const kindsOf = (state) => wanted(state, context()).flatMap(({ kind }) => (kind === "presence" ? [] : kind));
const pause = { type: "pauseGoal", cause: "user", reason: "r" };
const resume = (options, threadIds = []) => ({
  type: "resumeGoal",
  options: { limits: {}, ...options },
  batch: "b",
  threadIds,
});

describe("a goal", () => {
  test("starts its back-off afresh once the provider has answered", () => {
    const earlier = goal("backed_off", { until: 1, cause: "c", failures: 9 });
    const now = 13 * 3_600_000;
    expect(
      given(started(), earlier, goal("woke"), goal("recovered", { byAnswer: true })).when(outage, { now }).events,
    ).toMatchObject([{ until: now + 10_000 }]);
  });

  test("backs off 10 s, doubling to 15 min, and pauses after 12 h", () => {
    const history = [started()];
    const waits = [];
    for (let now = 0; ; ) {
      const [event] = given(...history).when(outage, { now }).events;
      if (event.type === "goal.paused") break;
      waits.push((event.until - now) / 1000);
      now = event.until;
      history.push(event, goal("woke"));
    }
    expect(waits.slice(0, 9)).toEqual([10, 20, 40, 80, 160, 320, 640, 900, 900]);
    expect(waits.reduce((sum, wait) => sum + wait) / 3600).toBeCloseTo(11.85, 1);
  });

  test("records its pause before the stop of its own threads, and leaves other threads alone", () => {
    const { types, state } = given(running("old"), started(), running("a", {}, { goalId: "g" })).when({
      type: "pauseGoal",
      cause: "user",
      reason: "r",
    });
    expect(types).toEqual(["goal.paused", "thread.stop_requested"]);
    expect(state.threads.get("old").phase).toBe("working");
  });

  test("cannot complete while a report is unread", () => {
    expect(
      given(started(), running("a", {}, { goalId: "g" }), thread("completed", "a", { report: REPORT })).when(complete)
        .types,
    ).toBe("reports_unread");
  });

  test("brings back a thread that was still stopping when it was resumed", () => {
    const paused = given(started(), running("a", {}, { goalId: "g" })).when({
      type: "pauseGoal",
      cause: "user",
      reason: "r",
    }).events;
    const resumed = goal("resumed", { options: { limits: {} } });
    expect(given(started(), running("a", {}, { goalId: "g" }), paused, resumed).when(ended("stopped")).types).toEqual([
      "thread.stopped",
      "thread.resumed",
    ]);
  });

  test("starts no thread during its wrap-up", () => {
    expect(
      given(started(), goal("limit_reached", { reason: "r" })).when({ type: "spawn", batch: "b", threads: [] }).types,
    ).toBe("limit_spent");
  });
});

describe("a thread", () => {
  test("is not closed while the next step of its chain needs its report", () => {
    const history = given(running("a"), spawned("b", {}, { after: "a" }), thread("completed", "a", { report: REPORT }));
    expect(history.when({ type: "close", threadIds: ["a"] }).types).toBe("in_chain");
  });

  test("gets back the time that another thread's rate limit holds it", () => {
    const limited = ended("faulted", {
      fault: { kind: "rateLimit", message: "429", retryAfterMs: 8000 },
      responses: 0,
    });
    const { state } = given(running("a"), running("b"), thread("warned", "b")).when(limited);
    expect(timersOf(state).map(({ at }) => at)).toEqual([8000, 9000]);
  });

  const fresh = (count) =>
    Array.from({ length: count }, (_, n) => ({ threadId: `n${n}`, task: "t", label: "A", spec: SPEC, remarks: [] }));

  test("gets a number if its label is taken, and is refused if the queue is full", () => {
    expect(
      given(running("a"))
        .when({ type: "spawn", batch: "b", threads: fresh(2) })
        .events.map(({ name }) => name),
    ).toEqual(["A-2", "A-3"]);
    expect(given(running("a")).when({ type: "spawn", batch: "b", threads: fresh(4) }).types).toBe("queue_full");
  });

  test("that reads outlives one dead host, and one that writes none", () => {
    const lost = ended("hostLost");
    expect(given(running("a")).when(lost).types).toEqual(["thread.rehosted"]);
    expect(
      given(running("a"), thread("rehosted", "a", { cause: "" })).when({ ...lost, launchId: "a:1:2" }).types,
    ).toEqual(["thread.failed"]);
    expect(given(running("a", writer)).when(lost).types).toEqual(["thread.failed"]);
  });

  test("ignores what an earlier launch says", () => {
    expect(given(running("a"), thread("rehosted", "a", { cause: "" })).when(ended("completed")).types).toEqual([]);
  });

  test("that finishes while it is being stopped is done", () => {
    expect(
      given(running("a"), thread("stop_requested", "a", { by: "user", reason: "r", force: false })).when(
        ended("completed"),
      ).types,
    ).toEqual(["thread.completed"]);
  });

  test("has a deadline that counts neither queueing, asking nor backing off", () => {
    const state = stateAfter(
      spawned("a"),
      thread("started", "a", { at: 5000, sessionId: "s", transcript: "t" }),
      thread("asked", "a", { at: 5100, question: "q" }),
      thread("steered", "a", { at: 9000, steerId: "s", message: "m" }),
      thread("backed_off", "a", {
        at: 9100,
        until: 20_000,
        cause: "c",
        rateLimited: false,
        failures: 1,
        partial: REPORT,
      }),
      thread("retried", "a", { at: 20_000 }),
      thread("warned", "a"),
    );
    expect(timersOf(state)).toMatchObject([{ at: 20_800, command: { type: "interrupt", by: "limit" } }]);
  });
});

test("the scheduler starts what may run, and names what each other thread waits for", () => {
  const state = stateAfter(
    running("w", writer),
    spawned("second writer", writer),
    spawned("step", {}, { after: "w" }),
    spawned("elsewhere", { ...writer, checkout: "/locked" }),
    spawned("isolated", { ...writer, worktreeId: "t" }),
    spawned("reader"),
    spawned("late"),
  );
  const { start, startWithLock, waiting } = schedule(state, 3);
  expect([start, startWithLock].map((threads) => threads.map(({ id }) => id))).toEqual([
    ["isolated", "reader"],
    ["elsewhere"],
  ]);
  expect([...waiting].map(([id, { kind }]) => `${id}: ${kind}`)).toEqual([
    "second writer: writer",
    "step: chain",
    "late: slot",
  ]);
});

describe("a stop by the user is final", () => {
  const own = running("a", writer, { goalId: "g" });
  const stopping = [started(), own, given(started(), own).when(pause).events];
  const interrupt = (force) => ({ type: "interrupt", threadIds: ["a"], by: "user", reason: "Killed.", force });

  test.each([true, false])("over a goal that has been paused and resumed (force: %s)", (force) => {
    const resumed = [...stopping, goal("resumed", { options: { limits: {} } })];
    const history = [...resumed, given(...resumed).when(interrupt(force)).events];
    expect(given(...history).when(ended("hostLost")).events).toMatchObject([
      { type: "thread.stopped", by: "user", report: { cause: "Killed." } },
    ]);
  });

  test("and through a crash before the thread has stopped", () => {
    const killed = [...stopping, given(...stopping).when(interrupt(true)).events];
    const orphaned = thread("orphaned", "a", { by: "crash", report: REPORT });
    expect(given(...killed, orphaned).when(resume({}, ["a"])).types).toEqual(["goal.resumed"]);
    expect(given(...stopping, orphaned).when(resume({}, ["a"])).types).toEqual(["goal.resumed", "thread.resumed"]);
  });

  test.each([
    thread("stopped", "a", { by: "goal", report: REPORT }),
    thread("orphaned", "a", { by: "crash", report: REPORT }),
  ])("after $type, from which its goal would have brought it back", (end) => {
    const { events } = given(...stopping, end).when(interrupt(true));
    expect(given(...stopping, end, events).when(resume({}, ["a"])).types).toEqual(["goal.resumed"]);
  });

  test("where format 1 named the goal's earlier stop at the end", () => {
    const killed = [...stopping, given(...stopping).when(interrupt(true)).events];
    const end = thread("stopped", "a", { by: "goal", report: REPORT });
    expect(given(...killed, end).when(resume({}, ["a"])).types).toEqual(["goal.resumed"]);
  });

  test("for the next step of its chain, while it is still stopping", () => {
    const next = [spawned("b", {}, { after: "a" }), thread("stopped", "b", { by: "user", report: REPORT })];
    const history = [own, next, given(own).when(interrupt(false)).events];
    expect(given(...history).when({ type: "resume", threadIds: ["b"], batch: "c" }).types).toBe("in_chain");
  });

  test("for the rest of its chain too", () => {
    const next = spawned("b", {}, { goalId: "g", after: "a" });
    const stopped = (id, by) => thread("stopped", id, { by, report: REPORT });
    const history = given(started(), own, next, stopped("b", "goal"), stopped("a", "user"));
    expect(history.when(resume({}, ["a", "b"])).types).toEqual(["goal.resumed"]);
    expect(history.when({ type: "resume", threadIds: ["b"], batch: "c" }).message).toMatch(/Resume a first/);
    expect(history.when({ type: "resume", threadIds: ["b", "a"], batch: "c" }).types).toHaveLength(2);
  });
});

test("a thread that is resumed while its goal is paused rejoins it", () => {
  const paused = [started(), spawned("a", {}, { goalId: "g" })];
  paused.push(given(...paused).when(pause).events);
  const { events } = given(...paused).when({ type: "resume", threadIds: ["a"], batch: "c" });
  expect(stateAfter(...paused, events).open.get("a").goalId).toBeUndefined();
  expect(
    given(...paused, events)
      .when(resume())
      .state.open.get("a").goalId,
  ).toBe("g");
});

test("a follow-up is what a resume adds, even if the task is repeated with it", () => {
  const { state } = given(spawned("a"), thread("stopped", "a", { by: "user", report: REPORT })).when({
    type: "resume",
    threadIds: ["a"],
    batch: "c",
    task: "more",
  });
  expect(state.threads.get("a")).toMatchObject({ prompt: "t\n\nmore", followUp: "more" });
});

describe("a claim", () => {
  const claimed = [started({ verify: "check", review: true }), goal("verification_started", { evidence: "e" })];
  const reviewing = [...claimed, goal("review_started"), running("a", {}, { goalId: "g", purpose: "review" })];
  const passed = { type: "endCheck", claimId: "g:1", output: "" };

  test("wants its check, then a reviewer, then the verdict", () => {
    expect(kindsOf(stateAfter(...claimed))).toEqual(["record", "check", "spareHost", "sleepWatch"]);
    expect(kindsOf(given(...claimed).when(passed).state)).toEqual(["record", "review", "spareHost", "sleepWatch"]);
    expect(kindsOf(given(...reviewing).when(ended("completed")).state)).toEqual([
      "record",
      "verdict",
      "spareHost",
      "sleepWatch",
    ]);
  });

  test("is verified on through a change of limits, and afresh under another check", () => {
    const keysOf = (state) => wanted(state, context()).map(({ key }) => key);
    expect(keysOf(given(...claimed).when(resume({ limits: { cost: 10 } })).state)).toEqual(
      keysOf(stateAfter(...claimed)),
    );
    const again = given(...reviewing).when(resume({ verify: "other" }));
    expect(again.types).toEqual(["goal.options_changed", "goal.verification_started", "thread.stop_requested"]);
    expect(wanted(again.state, context())).toContainEqual(expect.objectContaining({ kind: "check", claimId: "g:2" }));
  });

  test("takes no answer that was meant for an earlier one", () => {
    const second = [goal("verification_failed", { by: "check", summary: "s" }), claimed[1]];
    expect(given(...claimed, second).when(passed).types).toEqual([]);
  });

  test.each([{ type: "editGoal", objective: "p", options: { limits: {} } }, { type: "wakeGoal" }, pause])(
    "loses its reviewer at $type",
    (command) => {
      expect(
        given(...reviewing)
          .when(command)
          .state.threads.get("a").phase,
      ).toBe("stopping");
    },
  );
});

describe("a merge", () => {
  const worktree = (type, fields) => ({ type: `worktree.${type}`, at: 0, worktreeId: "t", ...fields });
  const finished = [
    running("a", { ...writer, worktreeId: "t" }),
    worktree("created", { path: "/w", sessionId: "s", base: "b" }),
    thread("completed", "a", { report: REPORT }),
  ];
  const requested = worktree("merge_requested", { threadId: "a" });

  test("waits for the running writer, and goes before the queued one", () => {
    const behind = [...finished, running("w", writer), spawned("next", writer), requested];
    expect(given(...behind).when({ type: "startMerge", worktreeId: "t" }).types).toEqual([]);
    expect(wanted(stateAfter(...behind, thread("completed", "w", { report: REPORT })), context())).toMatchObject([
      { kind: "lock", owner: "t" },
      { kind: "sleepWatch" },
    ]);
  });

  test("goes in the order of asking", () => {
    const other = JSON.parse(JSON.stringify([finished, requested]).replaceAll('"t"', '"u"').replaceAll('"a"', '"b"'));
    const state = stateAfter(...finished, ...other[0], other[1], requested);
    expect(wanted(state, context())).toMatchObject([{ kind: "lock", owner: "u" }]);
  });

  test("that still waits ends at a reload", () => {
    const reload = { type: "recover", restore: "reload", lastActiveAt: 0 };
    expect(given(...finished, requested).when(reload).types).toEqual(["worktree.merge_refused"]);
  });

  test("can be called off only until it begins", () => {
    const cancel = { type: "cancelMerge", worktreeId: "t", reason: "r" };
    expect(given(...finished, requested).when(cancel).types).toEqual(["worktree.merge_refused"]);
    expect(given(...finished, requested, worktree("merge_started")).when(cancel).types).toEqual([]);
  });

  test.each(["opened", "moved"])("is not taken up again by a session that is %s", (restore) => {
    const { state } = given(...finished, requested, worktree("merge_started")).when({
      type: "recover",
      restore,
      lastActiveAt: 0,
    });
    expect(kindsOf(state)).toEqual([]);
  });
});
