import { describe, expect, test } from "vitest";
import { alarms } from "../../machines/alarms.ts";
import { schedule } from "../../machines/scheduler.ts";
import {
  circumstances,
  given,
  goal,
  REPORT,
  running,
  SPEC,
  spawned,
  started,
  stateAfter,
  thread,
} from "../support/given.ts";

const outage = { type: "failTurn", fault: { kind: "transient", message: "overloaded" } };
const complete = { type: "claim", status: "complete", evidence: "e" };
const hear = (news, leg = 1) => ({ type: "hear", threadId: "a", runId: `a:1:${leg}`, news });
const ended = (kind, more) => hear({ kind: "ended", outcome: { kind, report: REPORT, ...more } });
const writer = { access: "write" };

describe("a goal", () => {
  test("starts its back-off afresh once the provider has answered", () => {
    const earlier = goal("backed_off", { until: 1, cause: "c", failures: 9 });
    const now = 13 * 3_600_000;
    expect(given(started(), earlier, goal("woke")).when({ ...outage, recovered: true }, { now }).events).toMatchObject([
      { until: now + 10_000 },
    ]);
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
    expect(alarms(state, circumstances()).map(({ at }) => at)).toEqual([8000, 9000]);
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
    expect(given(running("a"), thread("rehosted", "a", { cause: "" })).when({ ...lost, runId: "a:1:2" }).types).toEqual(
      ["thread.failed"],
    );
    expect(given(running("a", writer)).when(lost).types).toEqual(["thread.failed"]);
  });

  test("ignores news of an earlier leg", () => {
    expect(given(running("a"), thread("rehosted", "a", { cause: "" })).when(ended("completed")).types).toEqual([]);
  });

  test("that finishes while it is being stopped is done", () => {
    expect(
      given(running("a"), thread("stop_requested", "a", { reason: "r", force: false })).when(ended("completed")).types,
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
    expect(alarms(state, circumstances())).toMatchObject([
      { at: 20_800, command: { type: "interrupt", force: false } },
    ]);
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
  const { start, waiting } = schedule(state, 3, ({ spec }) => (spec.checkout === "/locked" ? "another Pi" : undefined));
  expect(start.map(({ id }) => id)).toEqual(["isolated", "reader"]);
  expect([...waiting].map(([id, { kind }]) => `${id}: ${kind}`)).toEqual([
    "second writer: writer",
    "step: chain",
    "elsewhere: lock",
    "late: slot",
  ]);
});
