import { alignedRows, nameList } from "../text.ts";
import type { Score, Trial } from "./score.ts";
import { bestOf, meanOf } from "./score.ts";

// Scores and trials in words, for the model and for people alike.

const OUTCOMES = {
  kept: "kept",
  lost: "no better",
  checkFailed: "check failed",
  scoreFailed: "no score",
  forbidden: "forbidden edit",
  unfinished: "not measured",
};

/** A noisy mean has no more than four digits that mean anything. */
export function formatScore({ baseline: { unit }, best }: Score, value: number): string {
  const rounded = best.isExact ? value : Number(Math.abs(value) >= 1000 ? value.toFixed(0) : value.toPrecision(4));
  return `${rounded}${/^%?$/.test(unit) ? "" : " "}${unit}`;
}

function changeText(from: number, to: number): string {
  const percent = (100 * (to - from)) / Math.abs(from);
  return Number.isFinite(percent) ? `${percent > 0 ? "+" : ""}${Number(percent.toFixed(1))}%` : "";
}

/** From the baseline to the best, as in "812 ms → 96 ms (-88.2%)". */
export function progressText(score: Score): string {
  const [from, to] = [meanOf(score.baseline.runs), bestOf(score)];
  const change = changeText(from, to);
  return from === to
    ? formatScore(score, from)
    : `${formatScore(score, from)} → ${formatScore(score, to)}${change && ` (${change})`}`;
}

export const trialSign = ({ outcome }: Pick<Trial, "outcome">): string =>
  outcome === "kept" ? "✓" : outcome === "lost" ? "·" : "✗";

export function trialText(score: Score, { number, outcome, score: value, against, cause }: Trial): string {
  const change = value === undefined ? "" : changeText(against, value);
  const result =
    value === undefined
      ? (cause ?? OUTCOMES[outcome])
      : `${formatScore(score, value)} against ${formatScore(score, against)}${change && ` (${change})`}${outcome === "lost" ? `, which is no gain${score.best.isExact ? "" : " beyond the noise"}` : ""}`;
  return `Trial ${number} ${outcome === "kept" ? "kept" : "taken back"}: ${result}`;
}

/** The latest `count` trials and every win before them, as far as twice that many rows go. */
export function trialTable(score: Score, count: number): string[] {
  const { trials } = score;
  const shown = trials
    .filter(({ number, outcome }) => outcome === "kept" || number > trials.length - count)
    .slice(-2 * count);
  const rows = shown.map((trial) => [
    `${String(trial.number).padStart(String(trials.length).length)} ${trialSign(trial)} ${OUTCOMES[trial.outcome]}`,
    trial.score === undefined ? "" : formatScore(score, trial.score),
    trial.score === undefined ? "" : changeText(trial.against, trial.score),
    `checkpoint ${trial.checkpoint}`,
    trial.idea ?? "",
  ]);
  return alignedRows(rows);
}

export const frozenText = ({ baseline: { frozen, frozenCount } }: Score): string => nameList(frozen, frozenCount);
