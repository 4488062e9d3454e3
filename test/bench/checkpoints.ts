import { execFileSync } from "node:child_process";
import { appendFileSync, copyFileSync, cpSync, linkSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { untilIdle } from "../support/processes.ts";
import { SOLO } from "../support/repository.ts";
import { startPi } from "../support/rpc-pi.ts";
import { ROOT, WEFT } from "../support/scratch.ts";
import { bash, call, complete, say, steps } from "../support/scripted-model.ts";
import { figure, inScratch, interleaved, median, STALL_PROBE, target } from "./measure.ts";

const PACKAGES = join(ROOT, "node_modules");
const EDITED = "lib0/xstate/package.json";
const RESPONSES = 12;

/** Real files as source: this project's dependencies, under names that nothing ignores. Returns how many. */
function copyTree(from, to, copy) {
  mkdirSync(to, { recursive: true });
  let count = 0;
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, name] = [join(from, entry.name), entry.name.replace("node_modules", "lib")];
    if (entry.isDirectory()) count += copyTree(source, join(to, name), copy);
    else if (entry.isFile() && !name.startsWith(".git")) {
      copy(source, join(to, name));
      count++;
    }
  }
  return count;
}

function createRepository(scratch, copies) {
  const first = join(scratch.cwd, "lib0");
  let count = copyTree(PACKAGES, first, copyFileSync);
  for (let copy = 1; copy < copies; copy++) count += copyTree(first, join(scratch.cwd, `lib${copy}`), linkSync);
  rmSync(join(scratch.cwd, EDITED));
  scratch.write({ [EDITED]: "{}\n", ".gitignore": "node_modules\n" });
  for (const name of ["package.json", "package-lock.json"]) copyFileSync(join(ROOT, name), join(scratch.cwd, name));
  for (const command of [
    "init -q",
    "config gc.auto 0",
    "add -A",
    "commit -qm Start",
    "-c pack.window=0 repack -adq",
    "status -s",
  ])
    scratch.git(...command.split(" "));
  execFileSync("sync");
  return count;
}

function timed(work) {
  const start = performance.now();
  work();
  return { ms: performance.now() - start };
}

/** A goal whose responses each take `latencyMs` and make a small edit, with `write` and `bash` in turn. */
async function runGoal(scratch, model, { checkpoints, responses = RESPONSES, latencyMs = 500 }) {
  const settings = JSON.parse(scratch.read(join(scratch.agentDir, "settings.json")));
  scratch.writeAgent({
    "settings.json": { ...settings, weft: { goal: { checkpoints }, threads: { delegation: "off" } } },
  });
  const asked = [];
  model.script = async ({ step }) => {
    asked.push(Date.now());
    if (step === 2) await pi.prompt("/stall");
    await sleep(latencyMs);
    if (step >= responses) return step === responses ? complete() : say("bye");
    const line = `line ${performance.now()}`;
    return step % 2 ? bash(`echo ${line} >> ${EDITED}`) : call("write", { path: EDITED, content: `${line}\n` });
  };
  const pi = startPi(scratch, { extensions: [WEFT, STALL_PROBE] });
  await pi.state();
  const start = Date.now();
  await pi.run("/goal go");
  const stall = Number(await pi.command("/stall"));
  await pi.quit();
  const [first, ...later] = pi.events("checkpoint.taken");
  const ends = pi.records.flatMap(({ type, message }) =>
    type === "message_end" && message.role === "toolResult" ? message.timestamp : [],
  );
  return {
    firstRequest: asked[0] - start,
    turn: (asked[responses] - asked[2]) / (responses - 2),
    stall,
    ...(first && {
      first: first.at - start,
      checkpoint: median(later.map(({ at }, index) => at - ends[index])),
      count: later.length,
    }),
  };
}

async function benchTree(scratch, model, copies) {
  console.log(`Checkpoints, ${createRepository(scratch, copies).toLocaleString("en")} files`);
  const cold = await runGoal(scratch, model, { checkpoints: true });
  const afterEdit = (work) => () => {
    appendFileSync(join(scratch.cwd, EDITED), "more\n");
    return timed(work);
  };
  const env = { ...scratch.env, GIT_INDEX_FILE: join(scratch.home, "index") };
  const { status, snapshot, on, off } = await interleaved(
    {
      status: afterEdit(() => scratch.git("status", "--porcelain")),
      snapshot: afterEdit(() =>
        execFileSync("sh", ["-c", "rm -f ~/index; git add -A; git write-tree"], { cwd: scratch.cwd, env }),
      ),
      on: () => runGoal(scratch, model, { checkpoints: true }),
      off: () => runGoal(scratch, model, { checkpoints: false }),
    },
    copies > 1 ? 1 : 3,
  );
  figure("a checkpoint after a small edit", on.checkpoint, "ms");
  target("  over git status", on.checkpoint / status.ms, "x", { atMost: 1.5 });
  target("  over a snapshot from an empty index", on.checkpoint / snapshot.ms, "x", { atMost: 0.2 });
  target("a response and its edit, over the same without checkpoints", on.turn / off.turn, "x", { atMost: 1.05 });
  target("longest stall of the parent", on.stall, "ms", { atMost: 16 });
  figure("  without checkpoints", off.stall, "ms");
  figure("checkpoint 0, with no store yet", cold.first, "ms");
  figure("  the goal's first request meanwhile", cold.firstRequest, "ms");
  figure("  the same without checkpoints", off.firstRequest, "ms");
  figure("checkpoint 0 of a later session", on.first, "ms");
}

async function benchGrowth(scratch, model) {
  const megabytes = () =>
    Number.parseInt(execFileSync("du", ["-sk", join(scratch.agentDir, "weft/stores")]), 10) / 1024;
  const before = megabytes();
  const { count } = await runGoal(scratch, model, { checkpoints: true, responses: 1000, latencyMs: 0 });
  target(`what ${count} small checkpoints add to the store`, megabytes() - before, "MB", { atMost: 20 });
}

async function benchReadyToTest(scratch, model) {
  cpSync(PACKAGES, join(scratch.cwd, "node_modules"), { recursive: true, verbatimSymlinks: true });
  const test = `node -e 'require("xstate")'`;
  model.script = (request) => (request.isChild ? steps(bash(test), say("done"))(request) : say("ok"));
  const pi = startPi(scratch);
  const usual = () => {
    const install =
      "git worktree add -q --detach ../plain && cd ../plain && npm ci --prefer-offline --ignore-scripts --no-audit";
    execFileSync("sync");
    const result = timed(() =>
      execFileSync("sh", ["-c", `${install} && ${test}`], { cwd: scratch.cwd, stdio: "pipe" }),
    );
    scratch.git("worktree", "remove", "--force", "../plain");
    return result;
  };
  const weft = async () => {
    execFileSync("sync");
    const start = performance.now();
    await pi.run("/subagents spawn solo go");
    const tested = model.childRequests().at(-1);
    if (tested.last !== "(no output)") throw new Error(tested.last);
    await untilIdle(pi.pid);
    return { ms: tested.at - start };
  };
  const results = await interleaved({ usual, weft }, 1);
  figure("a worktree, until a test has run in it", results.weft.ms, "ms");
  target("  times sooner than git worktree add and npm ci", results.usual.ms / results.weft.ms, "x", { atLeast: 3 });
}

export const benchCheckpoints = () =>
  inScratch(undefined, { keep: false }, async (scratch, model) => {
    await benchTree(scratch, model, 1);
    await benchGrowth(scratch, model);
  });

export const benchHugeCheckout = () => inScratch(undefined, {}, (scratch, model) => benchTree(scratch, model, 9));

export const benchDependencies = () =>
  inScratch(undefined, { agentFiles: SOLO }, (scratch, model) => {
    console.log(
      `Ready to test, ${createRepository(scratch, 1).toLocaleString("en")} files and as many in node_modules`,
    );
    return benchReadyToTest(scratch, model);
  });
