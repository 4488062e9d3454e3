// The files in test/golden are what released versions wrote. They are never edited or generated again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEntry } from "../../reducers/entry.ts";
import { ROOT } from "../support/scratch.ts";
import { complete, say } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const golden = (name) => readFileSync(join(ROOT, "test/golden", name), "utf8");

test("every kind of event in format 1 is readable", () => {
  const entries = golden("format-1-events.jsonl").trim().split("\n");
  expect(entries.map((line) => readEntry(JSON.parse(line)).kind)).toEqual(Array(43).fill("events"));
});

test("a format 1 session that was killed in its second goal opens whole, and goes on", async () => {
  const world = await createWorld({ parent: ({ last }) => (last.includes("<report>") ? complete() : say("ok")) });
  world.write({ "../old.jsonl": golden("format-1.jsonl").replaceAll("/home/user", world.home) });
  const pi = world.start({ args: ["--session", join(world.home, "old.jsonl")] });
  const { goal, threads } = await pi.state();
  expect(pi.notices()).toHaveLength(1);
  expect(goal).toMatchObject({
    objective: "Round prices per line",
    status: "paused",
    turns: 1,
    usage: { tokens: 220 },
    limits: { tokens: 2_000_000 },
  });
  expect(threads.map(({ name, status, usage }) => `${name} ${status} ${usage.tokens}`)).toEqual([
    "code done 4180",
    "tests done 4180",
    "fix done 9960",
    "docs done 6870",
    "review done 4180",
    "rounding orphaned 0",
  ]);
  expect(await pi.command("/subagents collect fix")).toContain("now multiplies by quantity");
  await pi.prompt("/goal resume");
  await pi.event("goal.completed");
});
