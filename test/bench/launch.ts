import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { installApart } from "../support/install-apart.ts";
import { processesOf, pssMiB } from "../support/processes.ts";
import { startPi } from "../support/rpc-pi.ts";
import { ROOT } from "../support/scratch.ts";
import { call, say } from "../support/scripted-model.ts";
import { figure, inScratch, interleaved, RUNS, STALL_PROBE, target } from "./measure.ts";

const MARK = "You are the benchmark's reader.";
const ROLE = `---\nname: reader\ndescription: Reads one file\ntools: read\n---\n${MARK}\n`;
const siblings = (name, tasks, args) => ({ calls: tasks.map((task) => ({ name, args: args(task) })) });
const forReader = (tasks) => tasks.map((task) => ({ agent: "reader", task }));

function contestants() {
  const peers = installApart("pi-subagents@0.88.1", "@tintinweb/pi-subagents@0.19.0");
  return {
    Weft: { path: ROOT, hasGoals: true, reply: (tasks) => call("subagent", { tasks: forReader(tasks), wait: true }) },
    "@tintinweb/pi-subagents": {
      path: join(peers, "@tintinweb/pi-subagents"),
      reply: (tasks) =>
        siblings("Agent", tasks, (prompt) => ({
          prompt,
          description: prompt,
          subagent_type: "reader",
          run_in_background: false,
          isolated: true,
        })),
    },
    "Pi's example (a process per child)": {
      path: join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions/subagent/index.ts"),
      reply: (tasks) => siblings("subagent", tasks, (task) => ({ agent: "reader", task })),
    },
    "pi-subagents": {
      path: join(peers, "pi-subagents"),
      reply: (tasks) => call("subagent", { workflow: "parallel", async: false, args: { tasks: forReader(tasks) } }),
    },
  };
}

/** Nothing is answered until all children have asked, so that all are alive when memory is read. */
const BARRIER_MS = 10_000;

/** How long the parent's model takes over a reply. */
const REPLY_MS = 1000;

/** `streamed` spreads the call over the reply. Otherwise it arrives at once: with `inGoal`, after the model has thought. */
function launch({ path, reply, hasGoals }, count, { streamed, inGoal }) {
  const tasks = Array.from({ length: count }, (_, index) => `Read notes.txt for reader ${index}`);
  const firstRequests = [];
  const allAsked = Promise.withResolvers();
  const measured = Promise.withResolvers();
  let spawnRequest;
  const script = async (request) => {
    if (request.system.includes(MARK) || request.first.includes(MARK)) {
      if (request.step > 0) return say("It holds notes.");
      if (firstRequests.push(request.at) === count) allAsked.resolve();
      await measured.promise;
      return call("read", { path: "notes.txt" });
    }
    if (spawnRequest || !/^go\b|<objective>/m.test(request.last)) return say("ok");
    spawnRequest = request;
    if (inGoal) await sleep(REPLY_MS);
    return { ...reply(tasks), streamMs: streamed ? REPLY_MS : 0 };
  };
  const options = {
    files: { "notes.txt": "Some notes.\n" },
    agentFiles: { "agents/reader.md": ROLE },
    settings: { weft: { threads: { maxConcurrency: count, maxTasksPerCall: count } } },
  };
  return inScratch(script, options, async (scratch) => {
    const pi = startPi(scratch, { extensions: [path, STALL_PROBE] });
    await pi.run("hi");
    await pi.prompt("/stall");
    const run = pi.run(inGoal && hasGoals ? "/goal go" : "go");
    const barrier = setTimeout(allAsked.resolve, BARRIER_MS + 500 * count);
    await allAsked.promise;
    clearTimeout(barrier);
    const wasCapped = firstRequests.length < count;
    const memory = processesOf(scratch).reduce((sum, { pid }) => sum + pssMiB(pid), 0);
    measured.resolve();
    await run;
    if (wasCapped)
      throw new Error(
        `${path} started only ${firstRequests.length} of ${count} children at once: ${JSON.stringify(pi.toolResults("subagent")[0] ?? pi.stderr).slice(0, 600)}`,
      );
    return {
      ms: Math.max(...firstRequests) - spawnRequest.answeredAt,
      memory,
      stall: Number(await pi.command("/stall")),
    };
  });
}

async function race(title, all, count, arrival, runs) {
  console.log(title);
  const results = await interleaved(
    Object.fromEntries(Object.entries(all).map(([name, one]) => [name, () => launch(one, count, arrival)])),
    runs,
  );
  for (const [name, { ms, memory, stall }] of Object.entries(results))
    figure(name, ms, `ms, ${Math.round(memory)} MiB, longest stall ${Math.round(stall)} ms`);
  const { Weft: weft, ...peers } = results;
  const perChild = peers["Pi's example (a process per child)"];
  return {
    weft,
    overFastest: Math.min(...Object.values(peers).map(({ ms }) => ms)) / weft.ms,
    overProcesses: perChild?.ms / weft.ms,
  };
}

export async function benchLaunch() {
  const all = contestants();
  const only = (...starts) =>
    Object.fromEntries(Object.entries(all).filter(([name]) => starts.some((start) => name.startsWith(start))));
  const eight = await race(
    "8 readers: from the end of the parent's reply to the last child's first request",
    all,
    8,
    { streamed: true },
    RUNS,
  );
  target("times faster than the fastest peer", eight.overFastest, "x", { atLeast: 1 });
  target("times faster than a process per child", eight.overProcesses, "x", { atLeast: 20 });
  target("memory of all processes (PSS)", eight.weft.memory, "MiB", { atMost: 230 });
  const inGoal = await race(
    "8 readers during a goal: the arguments arrive at once",
    only("Weft", "@"),
    8,
    { inGoal: true },
    RUNS,
  );
  target("times faster than the fastest peer", inGoal.overFastest, "x", { atLeast: 1 });
  const manyInGoal = await race("32 readers during a goal", only("Weft", "@"), 32, { inGoal: true }, RUNS);
  target("times faster", manyInGoal.overFastest, "x", { atLeast: 2 });
  const cold = await race(
    "8 readers, cold: the first call of a chat, and its arguments arrive at once",
    only("Weft", "@", "Pi's"),
    8,
    {},
    RUNS,
  );
  target("times faster than a process per child", cold.overProcesses, "x", { atLeast: 3 });
  const many = await race("32 readers, against the fastest peer at 8", only("Weft", "@"), 32, { streamed: true }, RUNS);
  target("times faster", many.overFastest, "x", { atLeast: 2 });
  const crowd = await race("128 readers at once", only("Weft"), 128, { streamed: true }, RUNS);
  target("memory of all processes (PSS)", crowd.weft.memory, "MiB", { atMost: 300 });
  target("longest stall of the parent", crowd.weft.stall, "ms", { atMost: 16 });
}
