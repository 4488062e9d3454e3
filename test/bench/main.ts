// `npm run bench` runs every part; `npm run bench -- launch goal` runs the named ones. It needs Linux, for /proc.
import { cpus } from "node:os";
import { benchBill } from "./bill.ts";
import { benchCheckpoints, benchDependencies, benchHugeCheckout } from "./checkpoints.ts";
import { benchControls, benchGuards } from "./controls.ts";
import { benchFeatures } from "./features.ts";
import { benchInit, benchWorktrees } from "./files.ts";
import { benchGoalCost, benchIdleRequests } from "./goal-cost.ts";
import { benchLaunch } from "./launch.ts";
import { RUNS } from "./measure.ts";
import { benchNoise } from "./noise.ts";
import { benchBigSession, benchRequestSize, benchStartUp } from "./start-up.ts";
import { benchTerminal } from "./terminal.ts";

const PARTS = {
  bill: benchBill,
  launch: benchLaunch,
  controls: benchControls,
  guards: benchGuards,
  startup: benchStartUp,
  request: benchRequestSize,
  session: benchBigSession,
  goal: benchGoalCost,
  idle: benchIdleRequests,
  score: benchNoise,
  terminal: benchTerminal,
  features: benchFeatures,
  init: benchInit,
  worktrees: benchWorktrees,
  checkpoints: benchCheckpoints,
  huge: benchHugeCheckout,
  dependencies: benchDependencies,
};

const named = process.argv.slice(2);
const unknown = named.find((name) => !PARTS[name]);
if (unknown) throw new Error(`"${unknown}" is no part. The parts are ${Object.keys(PARTS).join(", ")}.`);
console.log(
  `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}. On a scripted model; a race gives the median of ${RUNS} interleaved runs.`,
);
for (const name of named.length > 0 ? named : Object.keys(PARTS)) {
  console.log();
  await PARTS[name]();
}
