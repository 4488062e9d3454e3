import { expect, test } from "vitest";
import { playGoal, update } from "./stories.ts";

const MINUTE = 60_000;
const poll = { calls: [{ name: "bash", arguments: { command: "sleep 11; ./ci-status" } }], toolMs: 11_000 };
const gapsOf = (times) => times.slice(1).map((time, index) => (time - times[index]) / 1000);
const said = ({ session }) => JSON.stringify(session.entries);

test("a wait of 20 minutes makes no request, and its command is polled after 2 s, doubling to a minute", async () => {
  const polls = [];
  const { goal, times, world } = await playGoal((step, { io, clock }) => {
    const start = clock.now();
    io.poll = async () => ({
      output: "",
      failure: polls.push(clock.now() - start) && polls.at(-1) < 20 * MINUTE && "failed",
    });
    return update(step === 0 ? { status: "waiting", until: "ci" } : { status: "complete" });
  });
  expect([goal.status, times.slice(0, 2)]).toEqual(["complete", [0, 20 * MINUTE + 2000]]);
  expect(gapsOf([0, ...polls]).slice(0, 7)).toEqual([2, 4, 8, 16, 32, 60, 60]);
  expect(said(world)).toContain("after 20m 2s. The command succeeded.");
});

test("a wait counts towards the time limit, and the model hears of 80% once", async () => {
  const { goal, times, world } = await playGoal(
    (step) => (step < 3 ? update({ status: "waiting", seconds: 420 }) : {}),
    {
      limits: { timeMs: 17 * MINUTE },
    },
  );
  expect([goal.pauseCause, times]).toEqual(["limit", [0, 7, 14, 17].map((minutes) => minutes * MINUTE)]);
  expect(said(world).split("Finish what matters most")).toHaveLength(2);
});

test.each([
  ["turns", (step) => (step % 2 ? {} : poll), 42],
  ["responses", () => poll, 21],
  ["waits", () => update({ status: "waiting", seconds: 11 }), 21],
])("patient %s go on, are spaced out after five, and end after twenty", async (_name, script, requests) => {
  const { goal, times, world } = await playGoal(script);
  const gaps = gapsOf(times).filter(Boolean);
  expect([goal.pauseCause, times.length]).toEqual(["stall", requests]);
  expect([gaps.slice(0, 4), Math.round(Math.max(...gaps) / 60)]).toEqual([[11, 11, 11, 11], 15]);
  expect(said(world).split("You are making no progress")).toHaveLength(2);
});

test("twelve hours of waiting are a stall", async () => {
  const { goal, times } = await playGoal(() => update({ status: "waiting", seconds: 5 * 3600 }));
  expect([goal.reason, times.length]).toEqual(["Stalled: it has only waited for 3 turns and 15h.", 4]);
});

test("a command that succeeds at once is no patience", async () => {
  const { goal, times } = await playGoal((_step, { io }) => {
    io.isConditionMet = true;
    return update({ status: "waiting", until: "true" });
  });
  expect([goal.pauseCause, times.length]).toEqual(["stall", 3]);
});

test("a command that only rewrites its report is progress twenty times, and then a loop", async () => {
  const { goal, times } = await playGoal((step, { store }) => {
    const taken = { tree: `${step}`, by: "goal", files: 1, added: 1, removed: 1 };
    store.dispatch({
      type: "addCheckpoints",
      goalId: "g",
      after: store.state.checkpoints.at(-1)?.tree,
      checkpoints: [taken],
    });
    return { calls: poll.calls };
  });
  expect([goal.pauseCause, times.length]).toEqual(["stall", 27]);
});
