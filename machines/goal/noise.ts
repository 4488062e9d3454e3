// Tells a gain from noise, with as few runs as that takes. It is a two-sample t-test, repeated after each run.
import { meanOf } from "../../reducers/goal/score.ts";

/** So many equal runs make a score deterministic. */
const EXACT_RUNS = 4;
const BASELINE_RUNS = 10;
const LEAST_RUNS_TO_WIN = 4;
const MOST_RUNS = 10;
/** In standard errors. It is high, since each further look is another chance for noise to win. */
const MARGIN = 3.3;

const isExact = (runs: readonly number[]): boolean => runs.every((run) => run === runs[0]);

/** The runs that stand for the files as they are, once there are enough. The first run of a noisy score is a warm-up. */
export function baselineOf(runs: readonly number[]): { runs: number[]; isExact: boolean } | undefined {
  if (isExact(runs)) return runs.length >= EXACT_RUNS ? { runs: [...runs], isExact: true } : undefined;
  return runs.length >= BASELINE_RUNS ? { runs: runs.slice(1), isExact: false } : undefined;
}

function squares(runs: readonly number[]): number {
  const mean = meanOf(runs);
  return runs.reduce((sum, run) => sum + (run - mean) ** 2, 0);
}

/** Whether a trial beats the best, or `undefined` while that needs another run. `sign` is 1 if higher is better, else -1. */
export function beats(
  runs: readonly number[],
  best: { runs: readonly number[]; isExact: boolean },
  sign: number,
): boolean | undefined {
  if (runs.length === 0) return undefined;
  const gain = sign * (meanOf(runs) - meanOf(best.runs));
  if (best.isExact) return gain > 0;
  const variance = (squares(runs) + squares(best.runs)) / (runs.length + best.runs.length - 2);
  const error = Math.sqrt(variance * (1 / runs.length + 1 / best.runs.length));
  if (runs.length >= LEAST_RUNS_TO_WIN && gain > MARGIN * error) return true;
  // The bar for going on rises with each run, from none at the second to the whole margin at the last.
  const bar = (MARGIN * (runs.length - 2)) / (MOST_RUNS - 2);
  return runs.length >= 2 && gain <= bar * error ? false : undefined;
}
