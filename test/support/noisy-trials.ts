import { baselineOf, beats } from "../../machines/goal/noise.ts";

/** Normally distributed numbers from a seed, by Park and Miller's generator and the Box-Muller transform. */
function normals(seed) {
  let state = seed;
  const uniform = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

export const WEFT_RULE = { baselineOf, beats };
export const ONCE_RULE = {
  baselineOf: (runs) => ({ runs }),
  beats: ([run], best, sign) => sign * (run - best.runs[0]) > 0,
};

/** Plays goals of ten trials with 5% noise. A trial is a true gain of 15% if `isGain` says so, and else changes nothing. */
export function playTrials(rule, goals, isGain, seed = 2027) {
  const normal = normals(seed);
  const tally = { gain: { trials: 0, kept: 0, runs: 0 }, none: { trials: 0, kept: 0, runs: 0 } };
  function measure(truth, judge) {
    for (const runs = []; ; ) {
      runs.push(truth * (1 + 0.05 * normal()));
      const verdict = judge(runs);
      if (verdict !== undefined) return { verdict, runs };
    }
  }
  for (let goal = 0; goal < goals; goal++) {
    let truth = 100;
    let best = measure(truth, rule.baselineOf).verdict;
    for (let trial = 0; trial < 10; trial++) {
      const [counts, next] = isGain(trial) ? [tally.gain, truth * 0.85] : [tally.none, truth];
      const { verdict, runs } = measure(next, (sofar) => rule.beats(sofar, best, -1));
      Object.assign(counts, {
        trials: counts.trials + 1,
        kept: counts.kept + verdict,
        runs: counts.runs + runs.length,
      });
      if (verdict) [truth, best] = [next, { ...best, runs }];
    }
  }
  const rates = ({ trials, kept, runs }) => ({ keptPercent: (100 * kept) / trials, runs: runs / trials });
  return { gain: rates(tally.gain), none: rates(tally.none) };
}
