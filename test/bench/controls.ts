import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startPi } from "../support/rpc-pi.ts";
import { PI_CLI, ROOT, WEFT } from "../support/scratch.ts";
import { call, gate, say, spawn } from "../support/scripted-model.ts";
import { bigSession } from "./big-session.ts";
import { figure, inScratch, interleaved, median, TIMED_WEFT, target, timings } from "./measure.ts";

/** Long enough for the parent to fall idle, or for a host to finish what it was doing. */
const QUIET_MS = 300;
const after = (request) => (one) => one.at > request;

function latencies() {
  const steerable = gate();
  const script = async (request) => {
    const { isChild, last, first, step } = request;
    if (isChild)
      return first === "steer" && step === 0 ? steerable.reply(call("ls", {}))() : sleep(QUIET_MS, say("done"));
    const calls = {
      read: { tasks: ["a", "b", "c"] },
      write: { agent: "worker", tasks: ["w1", "w2"] },
      again: { action: "resume", threadId: "thread", task: "more" },
    };
    return calls[last] ? spawn(calls[last]) : say("ok");
  };
  return inScratch(script, {}, async (scratch, model) => {
    const pi = startPi(scratch);
    const play = async (prompt) => {
      const start = performance.now();
      await pi.run(prompt);
      await pi.settled(pi.records.length);
      return [model.parentRequests().filter(after(start)), model.childRequests().filter(after(start))];
    };
    const [parents, readers] = await play("read");
    const [[resuming], [resumed]] = await play("again");
    const [, [first, second]] = await play("write");
    await pi.prompt("/subagents spawn scout steer");
    await model.request((request) => request.first === "steer");
    await pi.prompt("/subagents steer scout turn-left");
    steerable.open();
    const next = await model.request((request) => request.first === "steer" && request.step === 1);
    return {
      report: parents.at(-1).at - Math.max(...readers.map(({ answeredAt }) => answeredAt)),
      resume: resumed.at - resuming.answeredAt,
      writer: second.at - first.answeredAt,
      missed: next.last.includes("turn-left") ? 0 : 1,
    };
  });
}

function lookups(size) {
  const actions = [
    { action: "list" },
    { action: "inspect", threadId: "scout-700" },
    { action: "collect", threadId: "scout-700" },
  ];
  const pending = Array(9).fill(actions).flat();
  const script = () => (pending.length > 0 ? spawn(pending.pop()) : say("ok"));
  return inScratch(script, { keep: false, settings: { compaction: { enabled: false } } }, async (scratch) => {
    const pi = startPi(scratch, { extensions: [TIMED_WEFT], args: ["--session", bigSession(scratch, size)] });
    await pi.run("go");
    const roundTrip = async (command) => {
      const start = performance.now();
      await pi.prompt(command);
      return { ms: performance.now() - start };
    };
    const commands = ["/subagents list", "/subagents inspect scout-700", "/weft state", "/weft log"];
    const byCommand = await interleaved(
      Object.fromEntries(commands.map((command) => [command, () => roundTrip(command)])),
    );
    await pi.quit();
    return { byCommand, byTool: actions.map(({ action }) => [action, median(timings(scratch, `tool:${action}`))]) };
  });
}

export async function benchControls() {
  console.log("Controls");
  const { weft } = await interleaved({ weft: latencies });
  target("last child's reply to the idle parent's request", weft.report, "ms", { atMost: 30 });
  target("a resume on a warm host, to the child's request", weft.resume, "ms", { atMost: 50 });
  target("first writer's reply to the second writer's request", weft.writer, "ms", { atMost: 50 });
  target("requests that a steer misses", weft.missed, "", { atMost: 0 });
  const { byTool, byCommand } = await lookups(1000);
  for (const [action, ms] of byTool) target(`the tool's ${action}, with 1,000 threads`, ms, "ms", { atMost: 5 });
  for (const [command, { ms }] of Object.entries(byCommand))
    figure(`${command} over RPC, with 1,000 threads`, ms, "ms");
}

const ROUNDS = 20;

/** The time that 32 children's tool calls take, from Pi's start of the call to its end. */
function callTime(inheritGuards, more = []) {
  const script = ({ isChild, step }) => {
    if (!isChild) return step === 0 ? spawn({ tasks: Array(32).fill("look"), wait: true }) : say("ok");
    return step < ROUNDS ? sleep(300 + 400 * Math.random(), call("ls", { limit: step + 1 })) : say("done");
  };
  const threads = {
    inheritGuards,
    maxConcurrency: 32,
    progress: false,
    extensions: [join(ROOT, "test/fixtures/call-timer.ts")],
  };
  return inScratch(script, { settings: { weft: { threads } } }, async (scratch) => {
    const guards = ["permission-gate.ts", "protected-paths.ts"].map((name) =>
      join(PI_CLI, "../../../examples/extensions", name),
    );
    await startPi(scratch, { extensions: [WEFT, ...guards, ...more] }).run("go");
    const times = scratch.read("../call-times").trim().split("\n").map(Number);
    return { median: median(times), mean: times.reduce((sum, time) => sum + time) / times.length };
  });
}

export async function benchGuards() {
  console.log("What guards add to a child's tool call, with 32 children at work");
  const redactor = [join(ROOT, "test/fixtures/no-danger.ts")];
  const { off, ...guarded } = await interleaved({
    off: () => callTime(false, redactor),
    "Pi's permission gate and protected paths": () => callTime(true),
    "those, and a guard on calls and results": () => callTime(true, redactor),
  });
  for (const [name, on] of Object.entries(guarded)) {
    target(`${name}: median`, on.median - off.median, "ms", { atMost: 2 });
    figure(`${name}: mean`, on.mean - off.mean, "ms");
  }
}
