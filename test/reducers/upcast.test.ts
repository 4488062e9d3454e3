import { expect, test } from "vitest";
import { evolve } from "../../machines/evolve.ts";
import { readEntry } from "../../reducers/entry.ts";
import { upcastDetails } from "../../reducers/upcast.ts";
import { REPORT, running, SPEC, stateAfter, thread } from "../support/given.ts";

const upcast = (event) => readEntry({ v: 1, events: [event] }).events[0];

test.each([
  ["The goal stopped.", "goal"],
  ["The review was called off.", "goal"],
  ["The user killed it.", "user"],
  ["The user aborted the turn.", "user"],
  ["The parent interrupted it.", "parent"],
  ["Pi quit.", "session"],
  ["The user left this branch.", "session"],
  ["Not run: the step before it, a, is failed.", "chain"],
  ["Its deadline of 30m passed.", "limit"],
])("format 1's %j is a stop by %s", (cause, by) => {
  expect(upcast(thread("stop_requested", "a", { reason: cause, force: false })).by).toBe(by);
  expect(upcast(thread("stopped", "a", { report: { ...REPORT, cause } })).by).toBe(by);
});

test("format 1's reviews, orphans and resumes get their enums", () => {
  const spawned = (batch) =>
    thread("spawned", "a", { name: "a", task: "t", batch, goalId: "g", remarks: [], spec: SPEC });
  const orphaned = (cause) => thread("orphaned", "a", { report: { ...REPORT, cause } });
  const resumed = (task) => thread("resumed", "a", { task, batch: "b" });
  const carryOn = "Carry on with your task from where you stopped. Check what is already done first.";
  expect(["review:g", "b"].map((batch) => upcast(spawned(batch)).purpose)).toEqual(["review", "task"]);
  expect(["Its Pi ended while it ran.", "It was running…"].map((cause) => upcast(orphaned(cause)).by)).toEqual([
    "crash",
    "branch",
  ]);
  expect([carryOn, "More."].map((task) => upcast(resumed(task)).followUp)).toEqual([undefined, "More."]);
});

test("a receipt of format 1 counts for whichever question is in its slot, and one of format 2 only for its own", () => {
  const asked = thread("asked", "a", { question: "q" });
  const second = stateAfter(running("a"), asked, thread("steered", "a", { steerId: "s", message: "m" }), asked);
  const left = (bySlot) => evolve(second, [{ kind: "delivered", ids: ["a:1:question"], bySlot }]).state.outbox.size;
  expect([left(true), left(false)]).toEqual([0, 1]);
});

test("a message of format 1 is drawn as it was", () => {
  const letters = [{ kind: "report", name: "a" }];
  expect(upcastDetails({ weftDelivered: [], letters }, ["A limit is spent, so…"])).toMatchObject({
    summaries: letters,
    topic: "wrapUp",
  });
});

test("an unknown type of event is a newer Weft's, and a wrong known one is damage", () => {
  const closed = thread("closed", "a");
  expect(readEntry({ v: 2, events: [closed, { type: "goal.dreamt" }] })).toEqual({
    kind: "events",
    events: [closed],
    newer: 'the event "goal.dreamt"',
  });
  expect(readEntry({ v: 2, events: [closed, { type: "goal.completed" }] })).toEqual({ kind: "unreadable" });
});
