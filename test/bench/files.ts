import { startPi } from "../support/rpc-pi.ts";
import { WEFT } from "../support/scratch.ts";
import { bash, call, say, spawn, steps } from "../support/scripted-model.ts";
import { figure, inScratch, interleaved, median, STALL_PROBE, TIMED_WEFT, target, timings } from "./measure.ts";

const filesOf = (count, pathOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [pathOf(index), `file ${index}\n`]));
const ok = () => say("ok");

export async function benchInit() {
  console.log("/init and hooks");
  const small = Array.from({ length: 30 }, (_, index) => `package-${index}`);
  const files = filesOf(100_000, (index) =>
    index < 3000 ? `${small[index % 30]}/src/f${index}.ts` : `assets/set-${index % 400}/a${index}.svg`,
  );
  await inScratch(ok, { files, git: true }, async (scratch, model) => {
    const map = async () => {
      const pi = startPi(scratch);
      await pi.run("hi");
      const start = performance.now();
      await pi.prompt("/init");
      await pi.quit();
      return { ms: model.requests.at(-1).at - start };
    };
    target("/init on 100,000 files, until the model's request", (await interleaved({ map })).map.ms, "ms", {
      atMost: 1000,
    });
    const { last } = model.requests.at(-1);
    target("the map's size", Buffer.byteLength(last), "bytes", { atMost: 40_000 });
    target(
      "small packages crowded out by a folder of 97,000 files",
      small.filter((name) => !last.includes(`${name}/`)).length,
      "",
      { atMost: 0 },
    );
  });
  const hooks = {
    hooks: {
      tool_call: [{ matcher: "^bash$", command: "true" }],
      tool_result: [{ matcher: "^edit$", command: "true" }],
    },
  };
  const reads = ({ step }) => (step < 100 ? call("read", { path: "a.txt" }) : say("ok"));
  await inScratch(reads, { files: { "a.txt": "a", ".pi/weft-hooks.json": hooks } }, async (scratch) => {
    const pi = startPi(scratch, { extensions: [TIMED_WEFT], args: ["--approve"] });
    await pi.run("go");
    await pi.quit();
    target(
      "a tool call that no hook matches",
      median(timings(scratch, "tool_call")) + median(timings(scratch, "tool_result")),
      "ms",
      { atMost: 0.1 },
    );
  });
}

function fourWriters(isolation) {
  const parent = steps(
    spawn({ agent: "worker", isolation, tasks: ["a", "b", "c", "d"], wait: true }, { streamMs: 1000 }),
    say("ok"),
  );
  const child = steps(({ first }) => bash(`sleep 5; touch ${first}`), say("done"));
  return inScratch(
    (request) => (request.isChild ? child : parent)(request),
    { git: true },
    async (scratch, model) => {
      await startPi(scratch).run("go");
      const [asked, answered] = model.parentRequests();
      return { ms: answered.at - asked.answeredAt };
    },
  );
}

export async function benchWorktrees() {
  console.log("Worktrees");
  const { turns, parallel } = await interleaved(
    { turns: () => fourWriters("none"), parallel: () => fourWriters("worktree") },
    1,
  );
  target("four writers with 5 s tools: times sooner than in turn", turns.ms / parallel.ms, "x", { atLeast: 3 });
  const options = {
    git: true,
    files: filesOf(20_000, (index) => `d${index % 200}/f${index}.txt`),
    agentFiles: { "agents/solo.md": "---\nisolation: worktree\n---\n" },
  };
  await inScratch(ok, options, async (scratch) => {
    const pi = startPi(scratch, { extensions: [WEFT, STALL_PROBE] });
    let count = 0;
    const plain = () => {
      const start = performance.now();
      scratch.git("worktree", "add", "--detach", `../plain-${count++}`);
      return { ms: performance.now() - start };
    };
    const weft = async () => {
      await pi.prompt("/stall");
      await pi.run("/subagents spawn solo go");
      return {
        ms: pi.events("worktree.entered").at(-1).at - pi.events("thread.started").at(-1).at,
        stall: Number(await pi.command("/stall")),
      };
    };
    const results = await interleaved({ plain, weft });
    figure("git worktree add, 20,000 files", results.plain.ms, "ms");
    target("Weft's worktree, over that", results.weft.ms / results.plain.ms, "x", { atMost: 1.3 });
    figure("longest stall of the parent meanwhile", results.weft.stall, "ms");
  });
}
