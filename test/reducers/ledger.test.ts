import { expect, test } from "vitest";
import { Ledger } from "../../reducers/ledger.ts";
import { goal, started } from "../support/given.ts";

const logged = (...events) => ({ kind: "events", events });
const spent = (tokens, tags) => ({ kind: "spent", usage: { tokens, cost: 0 }, ...tags });

test("a goal pays for every branch on which it was active, and for its own threads whenever they report", () => {
  const ledger = new Ledger();
  const entries = [
    ["before", null, spent(1)],
    ["start", "before", logged({ ...started(), at: 1000 })],
    ["reply", "start", spent(10)],
    ["pause", "reply", logged(goal("turn_ended", { at: 1500 }), goal("paused", { at: 2000 }))],
    ["chat", "pause", spent(100)],
    ["own thread", "chat", spent(1000, { threadId: "a", goalId: "g" })],
    ["other branch", "start", spent(10_000)],
    ["older thread", "other branch", spent(100_000, { threadId: "b" })],
    ["resume", "own thread", logged(goal("resumed", { at: 9000 }))],
  ];
  for (const [id, parentId, fact] of entries) ledger.add({ id, parentId, facts: [fact] });
  expect(ledger.spendOf("g", { leafId: "resume", now: 9050 })).toEqual({
    tokens: 11_010,
    cost: 0,
    turns: 1,
    timeMs: 1050,
  });
});

test("time that two branches share is counted once", () => {
  const ledger = new Ledger();
  ledger.add({ id: "start", parentId: null, facts: [logged(started())] });
  ledger.add({ id: "end", parentId: "start", facts: [logged(goal("paused", { at: 3000 }))] });
  ledger.add({ id: "rewind", parentId: "start", facts: [logged(goal("paused", { at: 2900 }))] });
  expect(ledger.spendOf("g").timeMs).toBe(3000);
});
