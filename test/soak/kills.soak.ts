import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { arrivalsOn, entriesOf } from "../support/deliveries.ts";
import { hostsOf, processesOf } from "../support/processes.ts";
import { bash, call, complete, occurrences, say, spawn } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const TEAM = [
  ["scout", "a"],
  ["scout", "b"],
  ["worker", "c"],
  ["worker", "d"],
];
const tasks = TEAM.map(([agent, name]) => ({ agent, name, task: `job-${name}` }));

/** It acts on what the conversation shows, as a real model would after a crash. */
function parent({ text, last }) {
  if (last.includes("The goal is complete")) return say("Finished.");
  if (TEAM.every(([, name]) => text.includes(`result-${name}`))) return complete();
  if (/: failed\./.test(last)) return spawn({ action: "resume", all: true });
  const hasThreads = /\(\w{8}\)|is taken/.test(text);
  return hasThreads ? say("Waiting.", { streamMs: 30 }) : spawn({ tasks }, { streamMs: 100 });
}

function child({ first, step, tools }) {
  if (step >= 3) return say(`result-${/job-(.)/.exec(first)[1]}`, { streamMs: 60 });
  return {
    ...(tools.includes("bash") ? bash(`sleep 0.05; echo ${step}`) : call("ls", { limit: step + 1 })),
    streamMs: 120,
  };
}

/** Seeded, though the moment that a delay hits depends on the machine. */
const KILLS = await fc.sample(fc.tuple(fc.constantFrom("parent", "parent", "host"), fc.noBias(fc.nat(1000))), {
  seed: 8,
  numRuns: 200,
});

test.each(KILLS.map((kill, index) => [index + 1, ...kill]))(
  "kill %i: the %s, %i ms in",
  { timeout: 90_000 },
  async (_number, victim, delayMs) => {
    const world = await createWorld({ parent, child });
    let pi = world.start();
    await pi.prompt("/goal do the four jobs");
    await world.model.request(({ isChild }) => isChild || victim === "parent");
    await sleep(victim === "parent" ? delayMs * 1.6 : delayMs * 0.8);
    if (victim === "host") {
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
    expect(
      TEAM.map(([, name]) => occurrences(world.model.parentRequests().at(-1), `<report>\nresult-${name}`)),
    ).toEqual([1, 1, 1, 1]);
    expect(arrivalsOn(entriesOf(world.read(file))).filter((arrivals) => arrivals !== 1)).toEqual([]);
    await expect.poll(() => processesOf(world), { timeout: 12_000 }).toEqual([]);
  },
);
