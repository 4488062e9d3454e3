import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { contentsOf, obedient, SOLO } from "../support/repository.ts";
import { createWorld } from "../support/world.ts";

const files = Object.fromEntries(Array.from({ length: 600 }, (_none, n) => [`d${n % 20}/f${n}`, `${n}\n`]));
const WORK = "rm -r d0 d1; echo file > d1; cp -r d2 new; for f in d*/*; do echo more >> $f; done";

/** Seeded, though the step that a delay hits depends on the machine. */
const KILLS = await fc.sample(fc.tuple(fc.constantFrom("merge", "undo"), fc.boolean(), fc.noBias(fc.nat(120))), {
  seed: 12,
  numRuns: 40,
});

test.each(KILLS)("a kill during a %s (once files move: %s), %i ms in", async (victim, waitsForSwap, delayMs) => {
  const world = await createWorld({ git: true, files, agentFiles: SOLO, child: obedient });
  const first = world.start();
  await first.run(`/subagents spawn solo ${WORK}`);
  const [original, merged] = [world.cwd, first.events("worktree.created")[0].path].map((root) => contentsOf(root));
  if (victim === "undo") await first.prompt("/subagents merge solo");
  const command = victim === "undo" ? "/weft undo --yes start" : "/subagents merge solo";
  let hasEnded = false;
  first.prompt(command).then(
    () => {
      hasEnded = true;
    },
    () => {},
  );
  while (!hasEnded && !existsSync(join(world.cwd, ".weft-staging", waitsForSwap ? "journal" : ""))) await nextTick();
  await sleep(waitsForSwap ? delayMs / 2 : delayMs);
  await first.kill();

  const pi = world.start({ args: ["-c"] });
  await pi.state();
  expect([original, merged]).toContainEqual(contentsOf(world.cwd));
  await pi.prompt(command);
  expect(contentsOf(world.cwd)).toEqual(victim === "undo" ? original : merged);
  expect(readdirSync(world.cwd)).not.toContain(".weft-staging");
});
