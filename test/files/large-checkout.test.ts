import { execSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Scanner } from "../../effects/files/scanner.ts";
import { contentsOf } from "../support/repository.ts";
import { createProject } from "./project.ts";

const files = Object.fromEntries(Array.from({ length: 2100 }, (_none, n) => [`d${n % 120}/f${n}`, `${n}\n`]));

test("with linked objects and watched folders, the user's edits are still theirs, and a collection takes nothing", async () => {
  const project = createProject({ git: true, files });
  const { recorder, log } = project;
  const byGoal = async (edits) => {
    await recorder.during(async () => project.write(edits));
    await recorder.settled();
  };
  mkdirSync(join(project.cwd, "empty/inner"), { recursive: true });
  await project.startGoal();
  await byGoal({ "d0/f0": "goal" });
  await byGoal({ "new/deep/f": "goal" });
  await recorder.during(async () => mkdirSync(join(project.cwd, "later")));
  const mine = { "d1/f1": "user", "new/deep/mine": "user", "empty/inner/mine": "user", "later/mine": "user" };
  for (const [path, content] of Object.entries(mine)) {
    await byGoal({});
    project.write({ [path]: content });
    await byGoal({ "d2/f2": path });
  }
  expect(log.state.checkpoints.map(({ by }) => by).join()).toBe(`start,goal,goal${",user,goal".repeat(4)}`);
  await recorder.during(async () => execSync("mv d5 moved; mkdir d5; rm -r d6; mkdir -p d6/in", { cwd: project.cwd }));
  for (const path of ["moved/x", "d5/x", "d6/in/x", "d7/.env"]) {
    await byGoal({});
    await byGoal({ [path]: "goal" });
    expect(log.state.checkpoints.at(-1).tree).toBe(
      (await new Scanner(recorder.scanner.store, project.cwd, "full").scan()).tree,
    );
  }
  await byGoal({});
  expect(await recorder.unrecorded()).toEqual(["d7/.env"]);
  await project.pauseGoal();
  for (const command of [
    "add -A",
    "commit -q --amend -m Other",
    "reflog expire --expire=now --all",
    "gc -q --prune=now",
  ])
    project.git(...command.split(" "));
  await project.undo("start");
  const expected = { ...files, ...mine, "d7/.env": "goal" };
  expect(Object.fromEntries(Object.keys(contentsOf(project.cwd)).map((path) => [path, project.read(path)]))).toEqual(
    expected,
  );
});
