import { execSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { TrialFiles } from "../../effects/goal/trial-files.ts";
import { contentsOf } from "../support/repository.ts";
import { applyEdits, edits } from "./edits.ts";
import { createProject } from "./project.ts";

const differing = (a, b) => Object.keys({ ...a, ...b }).filter((path) => a[path] !== b[path]);
const steps = fc.array(
  fc.record({
    by: fc.constantFrom("goal", "user", "child"),
    list: edits(3),
    meanwhile: fc.option(edits(2), { freq: 2 }),
  }),
  { minLength: 1, maxLength: 4 },
);

test("undo is byte-exact, a merge is all or nothing, the user's edits survive, and their .git is unchanged", {
  timeout: 240_000,
}, async () => {
  const seen = new Set();
  const property = fc.asyncProperty(edits(8), edits(3), steps, async (committed, uncommitted, history) => {
    const project = createProject();
    const { cwd, recorder } = project;
    const files = () => contentsOf(cwd);
    applyEdits(cwd, committed);
    for (const command of ["init -q", "add -A", "commit -q --allow-empty -m Start"]) project.git(...command.split(" "));
    applyEdits(cwd, uncommitted);
    const [start, gitFolder] = [files(), contentsOf(join(cwd, ".git"))];
    const touched = { user: new Set(), goal: new Set() };
    const change = async (by, work) => {
      const before = files();
      const result = await work();
      await recorder.settled();
      for (const path of differing(before, files())) touched[by].add(path);
      return result;
    };
    await project.startGoal();

    for (const { by, list, meanwhile } of history) {
      if (by === "user") await change("user", () => applyEdits(cwd, list));
      if (by === "goal") await change("goal", () => recorder.during(async () => applyEdits(cwd, list)));
      if (by !== "child") continue;
      const base = files();
      let work;
      const merge = await project.child((folder) => {
        expect(contentsOf(folder)).toEqual(base);
        applyEdits(folder, list);
        work = contentsOf(folder);
      });
      await change("user", () => applyEdits(cwd, meanwhile ?? []));
      const before = files();
      const { type } = await change("goal", merge);
      const after = files();
      seen.add(type);
      if (type !== "worktree.merged") expect([meanwhile === null, after]).toEqual([false, before]);
      else if (differing(base, before).length === 0) expect(after).toEqual(work);
      // Git follows a rename, so an edit may arrive under another name.
      else
        for (const [side, other] of [
          [work, before],
          [before, work],
        ])
          for (const path of differing(base, side).filter((one) => side[one] && base[one] === other[one]))
            expect(Object.values(after).map(bytesOf)).toContain(bytesOf(side[path]));
    }

    await project.pauseGoal();
    const end = files();
    const { number } = await recorder.checkpoint();
    const { type = "refused" } = await project.undo("start");
    const undone = files();
    seen.add(type);
    const isApart = [...touched.user].every((path) => [...touched.goal].every((other) => path[0] !== other[0]));
    if (type !== "checkpoint.undone") expect([touched.user.size > 0, undone]).toEqual([true, end]);
    else if (touched.user.size === 0) expect(undone).toEqual(start);
    else if (isApart) {
      seen.add("apart");
      for (const path of touched.user)
        if (end[path]) expect(Object.values(undone).map(bytesOf)).toContain(bytesOf(end[path]));
    }
    await project.undo(String(number));
    expect([files(), contentsOf(join(cwd, ".git")), project.problems]).toEqual([end, gitFolder, []]);
  });
  await fc.assert(property, { seed: 2027, numRuns: 20 });
  expect([...seen]).toEqual(
    expect.arrayContaining(["worktree.merged", "worktree.conflicted", "checkpoint.undone", "refused", "apart"]),
  );
});

const bytesOf = (content) => content.replace(/^program/, "file");

test("a file that the goal made a folder of is not lost to what the user then saves in that folder", async () => {
  const project = createProject({ files: { x: "the original" } });
  await project.startGoal();
  await project.recorder.during(async () => {
    rmSync(join(project.cwd, "x"));
    project.write({ "x/goal": "" });
  });
  await project.pauseGoal();
  project.write({ "x/user": "" });
  expect(await project.undo("start")).toMatchObject({ code: "conflict" });
});

test.each([
  ["renamed", "mv a moved; sed -i 1s/.*/trial/ moved", "sed -i 1s/.*/user/ moved", "moved"],
  ["replaced by a file", "rm -r d", "echo user > d", "d"],
  ["replaced by a folder", "rm a; mkdir a", "echo user > a/mine", "a/mine"],
])("a take-back spares the user's edit that clashes with a path that was %s", async (_name, trial, user, file) => {
  const project = createProject({ files: { a: "line\n".repeat(20), "d/x": "x" } });
  const shell = async (command) => execSync(command, { cwd: project.cwd });
  await project.startGoal();
  await project.recorder.during(() => shell(trial));
  await project.recorder.settled();
  await shell(user);
  const files = new TrialFiles(project.log, project.recorder, () => project.recorder.root);
  const clashes = await files.takeBack(await files.standing({}, { checkpoint: 0 }));
  expect([clashes.includes(file), clashes.join().includes("~"), project.read(file)]).toEqual([
    true,
    false,
    expect.stringMatching(/^user/),
  ]);
});
