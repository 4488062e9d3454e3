import { expect, test } from "vitest";
import { inUnit, readScore } from "../../reducers/goal/read-score.ts";
import { BASELINE, given, goal, REPORT, running, started, thread } from "../support/given.ts";
import { playTrials, WEFT_RULE } from "../support/noisy-trials.ts";

test.each([
  ["120", 120, ""],
  ["  -1.5e3\r", -1500, ""],
  ["1,234.5 ms", 1234.5, "ms"],
  ["METRIC total_µs=.5", 0.5, ""],
  ["Time: 12s", 12, "s"],
  ["p95=87.5%", 87.5, "%"],
  ["4096 dist/app.js", 4096, "dist/app.js"],
])("%j is a score", (line, value, unit) => expect(readScore(line)).toEqual({ value, unit }));

test.each([
  "",
  "NaN",
  "Infinity",
  "1e999",
  "1,5",
  "1.2.3",
  "1m30s",
  "1m 30s",
  "12 passed, 3 failed",
  "took 5",
  "0x10",
  "0,123 s",
  "2 min30s",
  "Error: 404 not found",
])("%j is none", (line) => expect(readScore(line)).toBeUndefined());

test("a score that changes its unit is converted, or else refused", () => {
  const converted = [
    ["1.2 s", "ms"],
    ["1 error", "errors"],
    ["2 KiB", "bytes"],
    ["3 ms", "kB"],
  ].map(([line, unit]) => inUnit(readScore(line), unit));
  expect(converted).toEqual([1200, 1, 2048, undefined]);
});

test("noise is seldom kept, and a true gain nearly always, in a few runs", () => {
  const { none, gain } = playTrials(WEFT_RULE, 1000, (trial) => trial % 2 === 1);
  expect(none.keptPercent).toBeLessThan(2);
  expect(gain.keptPercent).toBeGreaterThan(95);
  expect(Math.max(none.runs, gain.runs)).toBeLessThan(5);
});

test("a merge waits until the trial is over", () => {
  const worktree = (type, fields) => ({ type: `worktree.${type}`, at: 0, worktreeId: "w", ...fields });
  const asked = [
    { ...started({ minimize: "score" }), baseline: BASELINE },
    running("t", { access: "write", worktreeId: "w" }),
    worktree("created", { path: "/w", sessionId: "s", base: "b" }),
    thread("completed", "t", { report: REPORT }),
    goal("trial_started"),
    worktree("merge_requested", { threadId: "t" }),
  ];
  const start = { type: "startMerge", worktreeId: "w" };
  expect(given(...asked).when(start).types).toEqual([]);
  expect(given(...asked, goal("woke")).when(start).types).toEqual(["worktree.merge_started"]);
});
