// Work in places that are not recorded.
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findEdits } from "../../effects/goal/check-edits.ts";
import { checkProtect } from "../../effects/goal/protect.ts";
import { claimIdOf } from "../../machines/goal/decide-verification.ts";
import { groundsOf } from "../../ui/views/goal-text.ts";
import { createProject } from "./project.ts";

const shell = ({ cwd }, command) => execSync(command, { cwd });

test.each([
  ["echo > api/test/t.sh", ["api/"]],
  ["rm api/test/t.sh", ["api/"]],
  ["echo > scratch/t.sh", ["scratch/t.sh"]],
  ["echo > a.txt; git -C api status", []],
])("after `%s`, what was not watched is %j", async (deed, unwatched) => {
  const project = createProject({ git: true, files: { ".gitignore": "scratch/\n" } });
  const { log, recorder, ctx } = project;
  shell(project, "git init -q api; mkdir api/test scratch; touch api/test/t.sh api/test/u.sh scratch/t.sh");
  await project.startGoal({ verify: "sh api/test/t.sh && sh scratch/t.sh" });
  await recorder.during(async () => shell(project, `sleep 0.02; ${deed}`));
  await recorder.checkpoint();
  log.dispatch({ type: "claim", status: "complete", evidence: "Done." });
  const found = await findEdits(ctx, log.state, recorder);
  log.dispatch({ type: "endCheck", claimId: claimIdOf(log.state.goal), output: "", ...found });
  expect([found.unwatched, groundsOf(log.state.goal).includes("not watched")]).toEqual([
    unwatched,
    unwatched.length > 0,
  ]);
});

test("a working folder that is ignored is not watched, unless files in it are tracked", async () => {
  const files = { ".gitignore": "scratch/\n", "scratch/deep/a": "a" };
  const ignored = createProject({ git: true, files, folder: "scratch/deep" });
  expect((await checkProtect(ignored.ctx.cwd, ignored.recorder, ["a"])).message).toMatch(/Git ignores it/);
  await ignored.startGoal();
  const unwatched = async ({ ctx, log, recorder }) => (await findEdits(ctx, log.state, recorder)).unwatched;
  expect(await unwatched(ignored)).toEqual(["scratch/deep/"]);

  const tracked = createProject({ git: true, files, folder: "scratch/deep" });
  shell(tracked, "git add -f scratch");
  await tracked.startGoal();
  expect(await unwatched(tracked)).toEqual([]);
});

test("a write through a hard link is the goal's edit to the other name too", async () => {
  const project = createProject({ git: true, files: { "test/t.sh": "exit 1\n" } });
  const { log, recorder, ctx } = project;
  const link = join(project.cwd, "link");
  shell(project, "ln test/t.sh link");
  await project.startGoal({ verify: "sh test/t.sh" });
  await recorder.open("call", { by: "goal" }, [link]);
  writeFileSync(link, "\n");
  recorder.close("call");
  await recorder.settled();
  expect((await findEdits(ctx, log.state, recorder)).edits).toEqual([{ path: "test/t.sh", change: "changed" }]);
});
