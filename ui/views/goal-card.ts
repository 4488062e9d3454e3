import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Goal, State } from "../../machines/state.ts";
import { openThreadsOf } from "../../machines/state.ts";
import { checklistOf } from "../../reducers/goal/checklist.ts";
import { formatDuration, plural, sumLines } from "../../reducers/text.ts";
import type { Spend } from "../../reducers/usage.ts";
import type { ChangedFile } from "./changes-text.ts";
import { goalLook } from "./goal-look.ts";
import { groundsOf, spendParts } from "./goal-text.ts";
import { coloredCounts, flowed, gist, lastLines, plainLine, spread, wrapped } from "./lines.ts";
import { nextForGoal } from "./next-steps.ts";
import { scoreLine } from "./score.ts";

/** What every view of the goal is drawn from. */
export interface GoalCard {
  goal: Goal;
  state: State;
  spend: Spend;
  /** What it has changed, once that is known. */
  files: readonly ChangedFile[] | undefined;
  /** The end of what its check has printed, while that runs. */
  output: string;
  now: number;
}

/** What it waits for, or why it has ended. */
export function situationOf({ goal, state, now }: GoalCard): string {
  const { status, phase, wait, tags, reason = "", retryAt = now, options } = goal;
  if (status === "complete") return gist(goal.evidence ?? "");
  if (wait) return `Waits ${formatDuration(wait.until - now)} at most${wait.reason ? `: ${wait.reason}` : ""}`;
  if (phase === "backingOff") return `Next try in ${formatDuration(retryAt - now)}: ${reason}`;
  if (tags.includes("restoring")) return "Puts the best trial back";
  if (goal.score?.open) {
    const trial = `Trial ${goal.score.trials.length + 1}`;
    return phase === "measuring"
      ? `${trial}: ${goal.score.open.idea ?? "being judged"}`
      : `${reason} ${trial} is in the files, not yet judged.`;
  }
  if (phase === "waiting") return `Waits for ${plural(openThreadsOf(state, goal).length, "thread")}`;
  return tags.includes("checking") && options.verify ? `$ ${options.verify}` : reason;
}

function checkPart({ goal }: GoalCard, theme: Theme): string {
  const { lastCheck, status } = goal;
  if (goal.undoneFrom !== undefined) return theme.fg("warning", "■ undone since");
  if (status === "complete") return groundsOf(goal) && theme.fg("success", `✓ ${plainLine(groundsOf(goal))}`);
  if (!lastCheck || goal.tags.includes("checking")) return "";
  return lastCheck.passed ? theme.fg("success", "✓ check passed") : theme.fg("error", "✗ check failed");
}

/** Its figures: the spend against each limit, the lines changed and the last check. */
export function goalFigures(card: GoalCard, theme: Theme, width: number): string[] {
  const { goal, spend, files } = card;
  const changed = files?.length
    ? `${theme.fg("muted", plural(files.length, "file"))} ${coloredCounts(sumLines(files), theme)}`
    : "";
  const spent = spendParts(goal, spend).map((part) => theme.fg("muted", part));
  return flowed([...spent, changed, checkPart(card, theme)], theme.fg("dim", " · "), width);
}

export function checklistLine({ notes, status }: Goal, theme: Theme): string {
  const list = checklistOf(notes);
  if (!list) return "";
  const filled = Math.floor((10 * list.done) / list.total);
  const bar = theme.fg("success", "━".repeat(filled)) + theme.fg("borderMuted", "─".repeat(10 - filled));
  const next =
    list.next && status !== "complete" ? `${theme.fg("dim", " · next: ")}${theme.fg("muted", gist(list.next))}` : "";
  return `${bar} ${theme.fg("text", `${list.done}/${list.total}`)}${next}`;
}

export function goalTitle(goal: Goal, theme: Theme): string {
  const { sign, color, word } = goalLook(goal);
  return `${theme.bold(theme.fg(color, `${sign} Goal ${word}`))}  ${theme.fg("text", gist(goal.title))}`;
}

/** The card by the editor. If it has more than `height` lines, those in the middle go. */
export function goalCardLines(card: GoalCard, hint: string, theme: Theme, width: number, height: number): string[] {
  const { goal, state, spend, output } = card;
  const inner = width - 4;
  const isActive = goal.status === "active";
  const situation = wrapped(plainLine(situationOf(card)), inner).filter(Boolean);
  const body = [
    ...(isActive ? [plainLine(situationOf(card))] : situation.slice(0, 2)).map(
      (line) => line && theme.fg("muted", line),
    ),
    ...lastLines(output, 1).map((line) => theme.fg("toolOutput", line)),
    goal.score ? scoreLine(goal.score, goal.options.target, theme) : "",
    checklistLine(goal, theme),
    ...goalFigures(card, theme, inner),
  ].filter(Boolean);
  const next = isActive
    ? []
    : wrapped(`→ ${nextForGoal(state, goal, spend)}`, inner).map((line) => theme.fg("text", line));
  const below = [...body.slice(0, Math.max(0, height - 1 - next.length)), ...next].slice(0, height - 1);
  const edge = theme.fg(goalLook(goal).color, "│");
  const title = ` ${goalTitle(goal, theme)}`;
  return [
    width >= 60 ? spread(title, `${theme.fg("dim", hint)} `, width) : title,
    ...below.map((line) => ` ${edge} ${line}`),
  ];
}
