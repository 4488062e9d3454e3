// The files in test/golden are what released versions wrote. They are never edited or generated again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEntry } from "../../reducers/entry.ts";
import { unpackHome } from "../support/old-home.ts";
import { ROOT } from "../support/scratch.ts";
import { bash, call, complete, occurrences, ok, say } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const golden = (name) => readFileSync(join(ROOT, "test/golden", name), "utf8");

test.each([
  [1, 43],
  [2, 74],
])("every kind of event in format %i is readable", (format, kinds) => {
  const entries = golden(`format-${format}-events.jsonl`).trim().split("\n");
  const read = entries.map((line) => readEntry(JSON.parse(line)));
  expect(read.map(({ kind, newer }) => newer ?? kind)).toEqual(Array(kinds).fill("events"));
});

test("a format 1 session that was killed in its second goal opens whole, and goes on", async () => {
  const world = await createWorld({
    child: ok,
    parent: ({ last }) => (last.includes("<report>") ? complete() : say("ok")),
  });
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

test("a paused goal, an orphan and unmerged worktrees of format 1 all go on", async () => {
  const world = await createWorld({
    child: ({ last }) => (last.includes("Carry on") ? bash("cat printer.txt") : say(last)),
  });
  const pi = world.start({ args: ["--session", unpackHome(world, "format-1-home.tar.gz")] });
  const statuses = async () => (await pi.state()).threads.map(({ name, status }) => `${name} ${status}`);
  expect(await statuses()).toEqual(["parser done", "printer stopped", "style stopped", "scout orphaned"]);
  expect(await pi.command("/subagents merge parser")).toMatch(/Merged 2 files/);
  expect(["notes.txt", "parser.txt", "loose.txt"].map(world.read)).toEqual([
    "one\nuncommitted\nchild\n",
    "parser\n",
    "untracked\n",
  ]);

  await pi.prompt("/subagents resume scout Finish it");
  const told = await world.model.request(({ isChild, last }) => !isChild && last.includes("attempt 2: done"));
  expect(world.model.childRequests()[0].text).toMatch(/Survey the tests.*Half of the survey is done.*Finish it/s);
  // What the old session had delivered is not delivered again.
  expect(["Tabs or spaces?\n</question>", "The parser is written"].map((text) => occurrences(told, text))).toEqual([
    1, 1,
  ]);

  await pi.prompt("/goal resume");
  await pi.event("goal.paused");
  expect(await statuses()).toEqual(["parser done", "printer done", "style stopped", "scout done"]);
  expect(await pi.command("/subagents merge printer")).toMatch(/Merged 1 file from printer: printer.txt/);
  expect(pi.notices().filter((notice) => /unreadable|read-only/.test(notice))).toEqual([]);
});

test("a goal with a score, its checkpoints, an orphan and an unmerged worktree of format 2 all go on", async () => {
  const replies = [call("write", { path: "cost.txt", content: "40\n" }), say("Unrolled it.")];
  const world = await createWorld({
    parent: ({ text }) => (text.includes("Surveyed.") && replies.shift()) || say("Waiting."),
    child: () => say("Surveyed."),
  });
  const pi = world.start({ args: ["--session", unpackHome(world, "format-2-home.tar.gz")] });
  const { goal, threads } = await pi.state();
  expect(goal).toMatchObject({
    status: "paused",
    notes: "- [x] loop\n- [ ] parser",
    limits: { cost: 5 },
    score: { baseline: 100, best: 80, trials: 2 },
  });
  expect(threads.map(({ name, status }) => `${name} ${status}`)).toEqual(["parser done", "scout orphaned"]);
  expect((await pi.json("/weft", "diff")).patch).toContain("-100\n+80\n");

  await pi.prompt("/goal resume");
  await pi.event("goal.completed");
  expect(world.model.childRequests()[0].text).toMatch(/Survey the tests.*Half of the survey is done/s);
  expect(await pi.command("/subagents merge parser")).toMatch(/Merged 1 file/);
  expect(["cost.txt", "parser.txt"].map(world.read)).toEqual(["40\n", "parser\n"]);
  await pi.settled();
  await pi.prompt("/weft undo --yes start");
  expect(["cost.txt", "notes.txt"].map(world.read)).toEqual(["100\n", "one\nuncommitted\n"]);
});
