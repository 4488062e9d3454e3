// What stands beside the list, for each kind of row.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { State } from "../../../machines/state.ts";
import type { Checkpoint } from "../../../reducers/checkpoint/reduce.ts";
import { summarizeOptions } from "../../../reducers/goal/options.ts";
import { clip, formatLines, shownPath } from "../../../reducers/text.ts";
import type { ChangedFile } from "../changes-text.ts";
import { authorOf } from "../changes-text.ts";
import type { GoalCard } from "../goal-card.ts";
import { checklistLine, goalFigures, goalTitle, situationOf } from "../goal-card.ts";
import { shortPath } from "../header.ts";
import {
  coloredCounts,
  lastLines,
  markdownLines,
  plainBlock,
  plainLine,
  signed,
  spread,
  timeOf,
  wrapped,
} from "../lines.ts";
import { nextForGoal } from "../next-steps.ts";
import { scoreLine, trialLines } from "../score.ts";
import type { ThreadCard } from "../thread-card.ts";
import { contextOf, figuresOf, lookOf, modelOf } from "../thread-card.ts";

const SHOWN_OUTPUT_LINES = 15;
const SHOWN_FILES = 200;

const heading = (title: string, theme: Theme): string[] => ["", ` ${theme.fg("dim", title)}`];

/** The facts above a thread's transcript. */
export function threadHead(card: ThreadCard, theme: Theme, width: number): string[] {
  const { thread } = card;
  const { color, word } = lookOf(thread);
  const kind = thread.spec.worktreeId ? "in a worktree" : thread.spec.access === "write" ? "writer" : "reader";
  const facts = [thread.spec.role, kind, modelOf(thread), thread.attempt > 1 && `attempt ${thread.attempt}`];
  const figures = [...figuresOf(card), contextOf(card)].filter(Boolean).join(" · ");
  return [
    ` ${theme.bold(theme.fg("text", plainLine(thread.name)))} ${theme.fg(color, word)}  ${theme.fg("dim", plainLine(facts.filter(Boolean).join(" · ")))}`,
    ` ${theme.fg("dim", figures)}  ${theme.fg(thread.question ? "warning" : "muted", plainLine(card.doing, width))}`,
    theme.fg("borderMuted", "─".repeat(width)),
  ];
}

export function fileLine({ path, status, ...counts }: ChangedFile, theme: Theme, width: number): string {
  const [mark, color] = ({ added: ["A", "success"], deleted: ["D", "error"], modified: ["M", "warning"] } as const)[
    status
  ];
  const figures = coloredCounts(counts, theme);
  const name = shortPath(shownPath(path), Math.max(4, width - formatLines(counts).length - 3));
  return spread(`${theme.fg(color, mark)} ${theme.fg("text", name)}`, figures, width);
}

export function fileLines(files: readonly ChangedFile[] | undefined, theme: Theme, width: number): string[] {
  if (!files?.length) return [];
  const rows = files.slice(0, SHOWN_FILES).map((file) => ` ${fileLine(file, theme, Math.min(width - 2, 72))}`);
  const more = files.length > rows.length ? [` ${theme.fg("dim", `and ${files.length - rows.length} more`)}`] : [];
  return [...heading(`FILES ${files.length}`, theme), ...rows, ...more];
}

/** What changes from second to second. */
export function goalStatus(card: GoalCard, theme: Theme, width: number): string[] {
  const { goal, state, spend, output } = card;
  const text = (words: string | undefined, color: ThemeColor): string[] =>
    words ? wrapped(clip(words, 1000), width - 2).map((line) => theme.fg(color, line)) : [];
  const failure = goal.lastCheck?.passed === false && !goal.tags.includes("checking") ? goal.lastCheck.summary : "";
  const lines = [
    goalTitle(goal, theme),
    goal.score ? scoreLine(goal.score, goal.options.target, theme) : "",
    checklistLine(goal, theme),
    ...goalFigures(card, theme, width - 2),
    ...text(failure, "error"),
    ...text(situationOf(card), "muted"),
    ...lastLines(output, SHOWN_OUTPUT_LINES).map((line) => `  ${theme.fg("toolOutput", line)}`),
    ...text(goal.status === "active" ? "" : `→ ${nextForGoal(state, goal, spend)}`, "text"),
  ];
  return lines.filter(Boolean).map((line) => ` ${line}`);
}

/** What changes seldom, and is slow to lay out. */
export function goalTexts({ goal, files }: GoalCard, theme: Theme, width: number): string[] {
  const terms = summarizeOptions(goal.options).flatMap((line) => wrapped(line, width - 2));
  const trials = trialLines(goal.score);
  return [
    ...(trials.length > 0 ? heading("TRIALS", theme) : []),
    ...trials.map((line) => ` ${signed(theme, plainBlock(line), "muted")}`),
    ...(goal.notes ? [...heading("NOTES", theme), ...markdownLines(goal.notes, width, 1)] : []),
    ...fileLines(files, theme, width),
    ...heading("OBJECTIVE", theme),
    ...markdownLines(goal.title, width, 1),
    ...terms.map((line) => ` ${theme.fg("muted", line)}`),
  ];
}

export function checkpointHead(checkpoint: Checkpoint, state: State, theme: Theme): string[] {
  const { number, at, passed, branch } = checkpoint;
  const facts = [
    timeOf(at),
    number === 0 ? "the files as they were at the start" : `by ${authorOf(checkpoint, state)}`,
    branch && `on ${branch}`,
    passed !== undefined && `check ${passed ? "passed" : "failed"}`,
  ];
  return [
    ` ${theme.bold(theme.fg("text", `Checkpoint ${number}`))}`,
    ` ${theme.fg("muted", plainLine(facts.filter(Boolean).join(" · ")))}`,
  ];
}

const KEYS = [
  ["↑ ↓", "Select. When zoomed, scroll"],
  ["tab", "Go to the next section"],
  ["enter", "Zoom in, and back"],
  ["pgup pgdn", "Scroll. Home and End go all the way"],
  ["d", "Show the diff of what is selected"],
  ["u", "Undo to this checkpoint, or else the latest change"],
  ["m", "Show a thread's diff, and merge it on a yes"],
  ["s", "Steer a thread, or answer its question"],
  ["k", "Pause the goal, or stop a thread. Again: kill it"],
  ["r", "Resume the goal or a thread"],
  ["c", "Close a finished thread"],
  ["t o", "Show a transcript's thinking, and its tool details"],
  ["esc", "Go back, or close the panel"],
];

export const helpLines = (theme: Theme): string[] =>
  KEYS.map(([key = "", meaning = ""]) => ` ${theme.fg("accent", key.padEnd(11))}${theme.fg("text", meaning)}`);
