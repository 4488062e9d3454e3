import { join } from "node:path";
import { killAll } from "../support/processes.ts";
import { createScratch, ROOT } from "../support/scratch.ts";
import { startModel } from "../support/scripted-model.ts";

export const RUNS = Number(process.env.RUNS ?? 5);
export const TIMED_WEFT = join(ROOT, "test/fixtures/timed-weft.ts");
export const STALL_PROBE = join(ROOT, "test/fixtures/stall-probe.ts");

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The samples that `TIMED_WEFT` left under one name. */
export const timings = (scratch, name) =>
  JSON.parse(scratch.read("../timings.json")).flatMap(([key, ms]) => (key === name ? [ms] : []));

/** Runs `measure` with a scripted model and a scratch project, and cleans up after it. */
export async function inScratch(script, options, measure) {
  const model = await startModel(script, options);
  const scratch = createScratch(model.url, options);
  try {
    return await measure(scratch, model);
  } finally {
    killAll(scratch);
    model.close();
    scratch.remove();
  }
}

/** Runs the contestants in turn, after one round that only warms caches, and gives the median of each figure. */
export async function interleaved(contestants, runs = RUNS) {
  const results = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
  for (let round = 0; round <= runs; round++) {
    for (const [name, measure] of Object.entries(contestants)) {
      const figures = await measure();
      if (round > 0) results[name].push(figures);
    }
  }
  const medians = (rows) =>
    Object.fromEntries(Object.keys(rows[0]).map((key) => [key, median(rows.map((row) => row[key]))]));
  return Object.fromEntries(Object.entries(results).map(([name, rows]) => [name, medians(rows)]));
}

const rounded = (value) => Number(value.toPrecision(value >= 1000 ? 5 : 3));

export const figure = (label, value, unit) =>
  console.log(`  ${label.padEnd(66)}${String(rounded(value)).padStart(9)} ${unit}`);

/** A figure with its target, such as `{ atMost: 16 }`. */
export function target(label, value, unit, { atMost = Number.POSITIVE_INFINITY, atLeast = Number.NEGATIVE_INFINITY }) {
  const bound = Number.isFinite(atMost) ? `at most ${atMost}` : `at least ${atLeast}`;
  figure(label, value, `${unit.padEnd(6)}${value <= atMost && value >= atLeast ? "met   " : "MISSED"} (${bound})`);
}
