import type { GoalEvent } from "./events.ts";
import type { GoalOptions } from "./options.ts";
import type { Baseline, Measurement, TrialResult } from "./score-schema.ts";
export interface Trial {
  readonly number: number;
  readonly outcome: TrialResult["outcome"];
  readonly checkpoint: number;
  readonly score?: number;
  /** The best that it was held against. */
  readonly against: number;
  readonly cause?: string;
  /** What the model said that it tried. */
  readonly idea?: string;
}

export interface Score {
  readonly baseline: Baseline;
  readonly best: Measurement;
  readonly trials: readonly Trial[];
  /** The latest checkpoint that has been dealt with. */
  readonly settled: number;
  /** Trials since the last win, or since the goal was last set to work. */
  readonly losses: number;
  readonly resumedAt: number;
  /** Counts the starts of trials and restores, so that a late answer can be told from the current one's. */
  readonly starts: number;
  /** A trial has begun and has no result yet. */
  readonly open?: { readonly idea?: string };
  /** How the goal ends once the best is back. */
  readonly ending?: { readonly status: "paused" | "blocked"; readonly reason: string };
  /** The best's files or its command have changed, so that its score is not known. */
  readonly isStale?: boolean;
}

/** Equal runs give exactly their value, which a sum divided by their count may not. */
export const meanOf = ([first = 0, ...rest]: readonly number[]): number =>
  first + rest.reduce((sum, run) => sum + (run - first), 0) / (rest.length + 1);

export const bestOf = ({ best }: Score): number => meanOf(best.runs);

export const hasWon = ({ trials }: Score): boolean => trials.some(({ outcome }) => outcome === "kept");

/** Whether the best passes the check. A baseline need not. */
export const isChecked = (score: Score): boolean => !score.baseline.failsCheck || hasWon(score);

export const startScore = (baseline: Baseline, resumedAt = 0): Score => ({
  baseline,
  best: { runs: baseline.runs, isExact: baseline.isExact, checkpoint: 0 },
  trials: [],
  settled: 0,
  losses: 0,
  resumedAt,
  starts: 0,
});

const remeasured = (score: Score, best: Measurement): Score => ({
  ...score,
  best,
  settled: Math.max(score.settled, best.checkpoint),
  isStale: undefined,
});

/** The user has settled on these files, so they take the best's place. */
export const rebased = (score: Score, checkpoint: number): Score => ({
  ...score,
  best: { ...score.best, checkpoint },
  settled: checkpoint,
  isStale: true,
  open: undefined,
});

function withTrial(score: Score, { outcome, runs, checkpoint, settled, cause, isMixed }: TrialResult): Score {
  const measured = runs.length > 0 ? meanOf(runs) : undefined;
  const number = score.trials.length + 1;
  const trial = { number, outcome, checkpoint, score: measured, against: bestOf(score), cause, idea: score.open?.idea };
  const isKept = outcome === "kept";
  const next = {
    ...score,
    best: isKept ? { ...score.best, runs, checkpoint } : score.best,
    trials: [...score.trials, trial],
    settled,
    losses: isKept ? 0 : score.losses + 1,
    open: undefined,
  };
  return isMixed ? rebased(next, settled) : next;
}

export function reduceScore(score: Score, event: GoalEvent, { pins }: GoalOptions): Score {
  switch (event.type) {
    case "goal.resumed":
    case "goal.edited": {
      const hasOtherScripts = JSON.stringify(pins?.scripts) !== JSON.stringify((event.options?.pins ?? pins)?.scripts);
      return { ...score, losses: 0, resumedAt: event.at, isStale: score.isStale || hasOtherScripts || undefined };
    }
    case "goal.trial_started":
      return { ...score, starts: score.starts + 1, open: { idea: event.idea } };
    case "goal.restore_started":
      return { ...score, starts: score.starts + 1, ending: { status: event.status, reason: event.reason } };
    case "goal.measured":
      return remeasured(score, { runs: event.runs, isExact: event.isExact, checkpoint: event.checkpoint });
    case "goal.trial_ended":
      return withTrial(score, event);
    case "goal.woke":
      return { ...score, open: undefined };
    default:
      return score;
  }
}
