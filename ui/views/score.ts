import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Score, Trial } from "../../reducers/goal/score.ts";
import { meanOf } from "../../reducers/goal/score.ts";
import { formatScore, frozenText, progressText, trialSign, trialTable } from "../../reducers/goal/score-text.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { plural } from "../../reducers/text.ts";
import { plainLine } from "./lines.ts";

const BLOCKS = "▁▂▃▄▅▆▇█";
const SPARK_TRIALS = 20;
const CHART_ROWS = 6;
const CHART_COLUMNS = 60;

type Point = Pick<Trial, "outcome" | "score">;

const pointsOf = ({ baseline, trials }: Score): Point[] => [
  { outcome: "lost", score: meanOf(baseline.runs) },
  ...trials,
];

function rangeOf(points: readonly Point[]): { low: number; high: number } {
  const values = points.flatMap(({ score }) => score ?? []);
  return { low: Math.min(...values), high: Math.max(...values) };
}

/** From 1 for the lowest to `steps` for the highest. */
const heightOf = (value: number, { low, high }: { low: number; high: number }, steps: number): number =>
  1 + Math.round(high > low ? ((steps - 1) * (value - low)) / (high - low) : (steps - 1) / 2);

/** The best, and the latest trials as a line of bars. */
export function scoreLine(score: Score, target: number | undefined, theme: Theme): string {
  const points = pointsOf(score).slice(-SPARK_TRIALS);
  const range = rangeOf(points);
  const spark = points.map(({ outcome, score: value }) =>
    value === undefined
      ? theme.fg("error", "×")
      : theme.fg(outcome === "kept" ? "success" : "dim", BLOCKS[heightOf(value, range, BLOCKS.length) - 1] ?? ""),
  );
  const facts = [target !== undefined && `target ${formatScore(score, target)}`, plural(score.trials.length, "trial")];
  return `${spark.join("")} ${theme.fg("text", plainLine(progressText(score)))}${theme.fg("dim", ` · ${plainLine(facts.filter(Boolean).join(" · "))}`)}`;
}

/** The baseline and the trials as columns, with each one's outcome below it. Of too many, the wins and the latest are shown. */
function scoreChart(score: Score): string[] {
  const all = pointsOf(score);
  const points = all
    .filter(({ outcome }, index) => index === 0 || outcome === "kept" || index >= all.length - CHART_COLUMNS / 2)
    .slice(-CHART_COLUMNS);
  const range = rangeOf(points);
  const wide = points.length <= CHART_COLUMNS / 3;
  const labels = [range.high, range.low].map((value) => (Number.isFinite(value) ? formatScore(score, value) : ""));
  const margin = Math.max(...labels.map(({ length }) => length));
  const column = (cell: string): string => (wide ? `${cell}${cell} ` : cell);
  const rows = Array.from({ length: CHART_ROWS }, (_none, row) => {
    const cells = points.map(({ score: value }) => {
      const filled = value === undefined ? 0 : heightOf(value, range, CHART_ROWS * 8) - 8 * (CHART_ROWS - 1 - row);
      return column(BLOCKS[Math.min(8, filled) - 1] ?? " ");
    });
    const label = row === 0 ? labels[0] : row === CHART_ROWS - 1 ? labels[1] : "";
    return `${(label ?? "").padStart(margin)} │${cells.join("")}`.trimEnd();
  });
  const signs = points.map((point) => (point === all[0] ? "0" : trialSign(point)).padEnd(wide ? 3 : 1));
  return [...rows, `${" ".repeat(margin)}  ${signs.join("")}`.trimEnd()];
}

export const trialLines = (score: Score | undefined): string[] =>
  score?.trials.length ? [...scoreChart(score), "", ...trialTable(score, LIMITS.listedTrials)] : [];

export function startText(score: Score): string {
  const { runs, isExact, frozenCount } = score.baseline;
  const noise = isExact ? "the same on every run" : `between ${Math.min(...runs)} and ${Math.max(...runs)}`;
  return [
    `Goal started. The baseline is ${progressText(score)}, ${noise}.`,
    score.baseline.failsCheck && "The check fails on these files. Only a trial that passes it can win.",
    "Weft measures and takes back changes in this checkout, so do your own editing elsewhere meanwhile.",
    frozenCount > 0 && `Trials may not change ${frozenText(score)}. --allow <glob> lets them, and --protect adds more.`,
  ]
    .filter(Boolean)
    .join("\n");
}
