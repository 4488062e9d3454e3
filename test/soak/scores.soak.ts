import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { entriesOf } from "../support/deliveries.ts";
import { processesOf } from "../support/processes.ts";
import { bash, call, fail, say } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const COSTS = [80, 150, 60, 170, 190, 50, 130];

/** Seeded, though the step that a delay hits depends on the machine. */
const KILLS = await fc.sample(fc.noBias(fc.nat(1800)), { seed: 17, numRuns: 40 });

test.each(KILLS)("a kill %i ms into a goal with a score, a wait and a limit leaves the best", async (delayMs) => {
  const replies = [
    fail(429, "usage limit", { "retry-after": "1" }),
    call("goal_update", { status: "waiting", evidence: "A moment.", seconds: 0.05 }),
    ...COSTS.flatMap((cost, index) => [
      index % 2
        ? bash(`echo ${cost} > cost; echo junk > junk-${cost}`)
        : call("write", { path: "cost", content: `${cost}\n` }),
      say(`Tried ${cost}.`),
    ]),
  ];
  const world = await createWorld({
    git: true,
    files: { cost: "100\n", mine: "old" },
    settings: { retry: { enabled: false } },
    parent: () => replies.shift() ?? call("goal_update", { status: "blocked", evidence: "No more ideas." }),
  });
  const first = world.start();
  await first.prompt('/goal --minimize "sleep 0.03; cat cost" go');
  await first.event("goal.trial_ended");
  await sleep(delayMs);
  await first.kill();

  const pi = world.start({ args: ["-c"] });
  await pi.state();
  await pi.command("/weft checkpoints");
  world.write({ mine: "the user's edit" });
  await pi.prompt("/goal resume");
  await pi.event("goal.blocked");
  const { score } = (await pi.state()).goal;
  const events = entriesOf(world.read(await pi.sessionFile())).flatMap(({ data }) => data?.events ?? []);
  const runsOf = (fits) => events.filter(fits).flatMap(({ runs }) => runs.slice(0, 1));
  const trials = runsOf(({ type }) => type === "goal.trial_ended");
  expect(new Set(trials).size).toBe(trials.length);
  expect(score.best).toBe(Math.min(...runsOf(({ runs }) => runs)));
  expect(runsOf(({ type }) => type === "goal.measured").filter((cost) => cost > 100)).toEqual([]);
  expect([world.read("cost"), world.read("mine")]).toEqual([`${score.best}\n`, "the user's edit"]);
  await pi.quit();
  await expect.poll(() => processesOf(world), { timeout: 12_000 }).toEqual([]);
});
