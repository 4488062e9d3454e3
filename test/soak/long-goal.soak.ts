import { expect, test } from "vitest";
import { arrivalsOn, entriesOf } from "../support/deliveries.ts";
import { processesOf } from "../support/processes.ts";
import { contentsOf, obedient, SOLO } from "../support/repository.ts";
import { call, complete, fail, hang, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const TURNS = 2000;
const KILLS_AT = [200, 400, 600, 800, 1000];

function workOf(turn) {
  if (turn % 20 === 19) return spawn({ tasks: ["a", "b"] });
  if (turn % 100 === 50) return spawn({ agent: "solo", name: `w${turn}`, task: `touch w${turn}`, wait: true });
  if (turn % 2) return call("write", { path: "turn", content: `${turn}` });
  return call("read", { path: "lines", offset: turn + 1, limit: 1 });
}

test("a 2,000-turn goal with threads, checkpoints, merges, waits, 429s, compactions and five SIGKILLs completes, with the right spend and flat memory", async () => {
  let [turn, hasWorked, refusals, context] = [0, false, 0, 0];
  let hold = Promise.withResolvers();
  const holds = [...KILLS_AT, 1100, 1990];
  const parent = async ({ isSummary, last, text }) => {
    if (isSummary) {
      context = 0;
      return say("A summary.");
    }
    if (last.includes("The goal is complete")) return say("Finished.", { usage: { input: 0, output: 0 } });
    expect(text).toContain("<objective>\nkeep going\n");
    if (turn === holds[0] && !hasWorked) {
      const go = Promise.withResolvers();
      hold.resolve(go.resolve);
      if (KILLS_AT.includes(holds.shift())) return hang();
      await go.promise;
    }
    // Twice in a row outlasts Pi's own retry.
    if (turn % 97 === 96 && refusals++ < 2) return fail(429, "rate limit", { "retry-after": "1" });
    context += 200;
    const usage = { input: context };
    if (/^Thread w\d+ .*: done/m.test(last)) return { ...spawn({ action: "merge", threadId: `w${turn}` }), usage };
    if (!hasWorked && turn % 100 === 70) {
      turn++;
      return call("goal_update", { status: "waiting", evidence: "A moment.", seconds: 0.01 }, { usage });
    }
    hasWorked = !hasWorked;
    if (!hasWorked) {
      [turn, refusals] = [turn + 1, 0];
      return say("More to do.", { usage });
    }
    if (turn >= TURNS) return { ...complete(), usage };
    return { ...workOf(turn), usage };
  };
  const world = await createWorld({
    keep: false,
    git: true,
    agentFiles: SOLO,
    files: { lines: "line\n".repeat(TURNS) },
    settings: { defaultModel: "small", compaction: { keepRecentTokens: 500 } },
    parent,
    child: (request) => (request.tools.includes("bash") ? obedient : steps(call("ls", {}), say("Done.")))(request),
  });
  world.write({ mine: "the user's" });
  const start = (args) => world.start({ args, also: [fixture("heap-probe.ts")], env: { NODE_OPTIONS: "--expose-gc" } });
  const held = async () => {
    const release = await hold.promise;
    hold = Promise.withResolvers();
    return release;
  };
  let pi = start([]);
  await pi.prompt("/goal keep going");
  for (const _kill of KILLS_AT) {
    await held();
    await pi.kill();
    await expect.poll(() => processesOf(world)).toEqual([]);
    pi = start(["-c"]);
    await pi.prompt("/goal resume");
  }
  const heapMiB = [];
  while (heapMiB.length < 2) {
    const release = await held();
    heapMiB.push(Number(await pi.command("/heap")));
    release();
  }
  await pi.event("goal.completed");
  const { goal, threads } = await pi.state();
  const entries = entriesOf(world.read(await pi.sessionFile()));
  const count = (text) => entries.filter((entry) => JSON.stringify(entry).includes(text)).length;
  const figures = {
    turns: goal.turns,
    tokens: goal.usage.tokens,
    threads: threads.length,
    compactions: count('"type":"compaction"'),
    backOffs: count("goal.backed_off"),
    checkpoints: count("checkpoint.taken"),
    merges: count("worktree.merged"),
    waits: count("goal.wait_requested"),
    heapMiB,
  };
  console.log(JSON.stringify(figures));
  expect(figures).toMatchObject({
    turns: TURNS + 1,
    tokens: world.model.tokens,
    threads: 220,
    backOffs: 20,
    merges: 20,
    waits: 20,
  });
  expect(figures.checkpoints).toBeGreaterThan(900);
  expect(figures.compactions).toBeGreaterThan(5);
  expect(arrivalsOn(entries)).toEqual(Array(220).fill(1));
  await pi.settled(pi.records.findLastIndex(({ entry }) => entry?.customType === "weft"));
  await pi.prompt("/weft undo --yes start");
  expect(Object.keys(contentsOf(world.cwd))).toEqual(["lines", "mine"]);
  // Pi keeps every entry in memory, which is all the growth there should be.
  expect(heapMiB[1] - heapMiB[0]).toBeLessThan(10);
});
