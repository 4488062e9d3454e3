import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { runPi, startPi } from "../support/rpc-pi.ts";
import { createScratch, PI_CLI, ROOT } from "../support/scratch.ts";
import { startModel } from "../support/scripted-model.ts";
import * as score from "./score-story.ts";
import * as cart from "./story.ts";

const STORIES = { cart, score };
const [name = "cart"] = process.argv.slice(2);
if (!STORIES[name]) throw new Error(`"${name}" is no demo. The demos are ${Object.keys(STORIES).join(" and ")}.`);
const { GOAL, PROJECT, story } = STORIES[name];

const onTerminal = process.stdin.isTTY && process.stdout.isTTY;
const model = await startModel(story(onTerminal ? 1200 : 0));
const scratch = createScratch(model.url, { files: PROJECT, git: true });
const testsPass = () => spawnSync(process.execPath, ["--test"], { cwd: scratch.cwd, env: scratch.env }).status === 0;

console.log("Weft demo. The model is scripted and needs no key; Pi, the threads, their tools and the tests are real.");
console.log(`The project's tests ${testsPass() ? "pass" : "fail"} to begin with.\n\n> ${GOAL}\n`);
try {
  if (onTerminal) {
    const { TERM, COLORTERM } = process.env;
    const options = { cwd: scratch.cwd, env: { ...scratch.env, TERM, COLORTERM }, stdio: "inherit" };
    await once(spawn(process.execPath, [PI_CLI, "-e", ROOT, GOAL], options), "exit");
  } else {
    const pi = startPi(scratch, { extensions: [ROOT] });
    await pi.prompt(GOAL);
    await Promise.any(["completed", "paused", "blocked"].map((ending) => pi.event(`goal.${ending}`)));
    console.log(await pi.command("/weft log"));
    await pi.quit();
  }
  console.log(`\n> /weft diff\n\n${(await runPi(scratch, ["-c", "-p", "/weft diff"], { extensions: [ROOT] })).stdout}`);
  const passed = testsPass();
  console.log(`\nThe project's tests ${passed ? "pass" : "still fail"}.`);
  process.exitCode = passed ? 0 : 1;
} finally {
  model.close();
  scratch.remove();
}
