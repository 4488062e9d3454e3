import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { arrivalsOn, entriesOf } from "../support/deliveries.ts";
import { hostsOf, processesOf } from "../support/processes.ts";
import { contentsOf, SOLO } from "../support/repository.ts";
import { bash, call, complete, fail, occurrences, say, spawn } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const TEAM = { a: "scout", b: "scout", c: "worker", d: "solo" };
const NAMES = Object.keys(TEAM);
const tasks = NAMES.map((name) => ({ agent: TEAM[name], name, task: `job-${name}` }));
const WORK = ["c-0", "c-1", "d-0", "d-1"];
const USERS = { tracked: "uncommitted", loose: "untracked" };

/** It acts on what the conversation shows, as a real model would after a crash. */
function parent({ text, last }) {
  if (last.includes("The goal is complete")) return say("Finished.");
  if (/: failed\./.test(last)) return spawn({ action: "resume", all: true });
  if (!/\(\w{8}\)|is taken/.test(text)) return spawn({ tasks }, { streamMs: 100 });
  if (!NAMES.every((name) => text.includes(`result-${name}`))) return say("Waiting.", { streamMs: 30 });
  if (!/Merged \d files? from d|Nothing to merge/.test(text)) return spawn({ action: "merge", threadId: "d" });
  if (text.includes("You will be woken")) return complete();
  return call("goal_update", { status: "waiting", evidence: "A moment.", seconds: 0.1 });
}

/** A writer repeats its step until it has seen it succeed. */
function child({ first, step, tools, text }) {
  const [, name] = /job-(.)/.exec(first);
  const file = WORK.find((one) => one.startsWith(name) && !text.includes(`wrote ${one}`));
  if (file) return { ...bash(`sleep 0.05; echo work > ${file}; echo wrote '${file}'`), streamMs: 60 };
  if (step >= 2 || tools.includes("bash")) return say(`result-${name}`, { streamMs: 60 });
  return { ...call("ls", { limit: step + 1 }), streamMs: 120 };
}

/** The first request that `fits` meets a usage limit. */
function limited(script, fits) {
  let wasMet = false;
  return (request) => {
    if (wasMet || !fits(request)) return script(request);
    wasMet = true;
    return fail(429, "usage limit", { "retry-after": "1" });
  };
}

/** A kill comes a moment after one of the log's entries. It is seeded, though the moment depends on the machine. */
const KILLS = await fc.sample(
  fc.noBias(fc.tuple(fc.constantFrom("parent", "parent", "host"), fc.integer({ min: 2, max: 36 }), fc.nat(60))),
  { seed: 8, numRuns: 200 },
);

test.each(KILLS.map((kill, index) => [index + 1, ...kill]))(
  "kill %i: the %s, after entry %i and %i ms",
  { timeout: 120_000 },
  async (_number, victim, entry, delayMs) => {
    const world = await createWorld({
      git: true,
      files: { tracked: "committed" },
      agentFiles: SOLO,
      settings: { retry: { enabled: false } },
      parent: limited(parent, ({ last }) => last.includes("from d")),
      child: limited(child, ({ first, step }) => first.includes("job-b") && step === 1),
    });
    world.write(USERS);
    const gitFolder = contentsOf(join(world.cwd, ".git"));
    let pi = world.start();
    await pi.prompt(`/goal --verify "cat ${WORK.join(" ")}" do the four jobs`);
    let entries = 0;
    const isDue = pi.record((record) => record.entry?.customType === "weft" && ++entries === entry);
    await Promise.race([isDue, pi.event("goal.completed")]);
    await sleep(delayMs);
    if (victim === "host") {
      await expect.poll(() => hostsOf(world)).not.toEqual([]);
      const hosts = hostsOf(world);
      process.kill(hosts[delayMs % hosts.length].pid, "SIGKILL");
    } else {
      await pi.kill();
      // Half of the sessions are reopened while the old hosts are still winding down.
      if (delayMs % 2) await expect.poll(() => processesOf(world), { timeout: 12_000 }).toEqual([]);
      pi = world.start({ args: ["-c"] });
      await pi.prompt("/goal resume");
    }
    await expect.poll(async () => (await pi.state()).goal.status).toBe("complete");
    await pi.run("The goal is complete, is it not?");
    const file = await pi.sessionFile();
    await pi.quit();
    const told = world.model.parentRequests().at(-1);
    expect(NAMES.map((name) => occurrences(told, `<report>\nresult-${name}`))).toEqual([1, 1, 1, 1]);
    expect(arrivalsOn(entriesOf(world.read(file))).filter((arrivals) => arrivals !== 1)).toEqual([]);
    const files = Object.keys(contentsOf(world.cwd)).map((name) => [name, world.read(name)]);
    expect(Object.fromEntries(files)).toEqual({
      ...USERS,
      ...Object.fromEntries(WORK.map((name) => [name, "work\n"])),
    });
    expect(contentsOf(join(world.cwd, ".git"))).toEqual(gitFolder);
    await expect.poll(() => processesOf(world), { timeout: 12_000 }).toEqual([]);
  },
);
