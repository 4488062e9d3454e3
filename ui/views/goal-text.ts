import type { Store } from "../../effects/log/store.ts";
import { hasUnjudgedChanges } from "../../machines/goal/trials.ts";
import type { Goal } from "../../machines/state.ts";
import { checklistOf } from "../../reducers/goal/checklist.ts";
import type { CheckEdit } from "../../reducers/goal/events.ts";
import { GOAL_LIMITS, summarizeOptions } from "../../reducers/goal/options.ts";
import { progressText } from "../../reducers/goal/score-text.ts";
import { clip, formatDuration, indented, nameList, oneLine, plural } from "../../reducers/text.ts";
import type { Spend } from "../../reducers/usage.ts";
import { phaseText } from "./goal-look.ts";
import type { ThreadSources } from "./thread-text.ts";
import { threadLine } from "./thread-text.ts";

/** A goal's state in a word or three. */
function goalState({ status, phase, wait, retryAt = 0 }: Goal, now: number): string {
  if (wait) return `waiting, ${formatDuration(wait.until - now)} at most`;
  if (phase === "backingOff") return `retry in ${formatDuration(retryAt - now)}`;
  return phase === "waiting" ? "waiting for threads" : phaseText(phase ?? status);
}

/** What it has spent, against each limit. */
export function spendParts({ options: { limits } }: Goal, spend: Spend): string[] {
  const part = (key: keyof Spend, unit: string): string => {
    const { format } = GOAL_LIMITS[key];
    return `${format(spend[key])}${limits[key] === undefined ? "" : ` of ${format(limits[key])}`}${unit}`;
  };
  return [
    part("turns", spend.turns === 1 && !limits.turns ? " turn" : " turns"),
    part("timeMs", " active"),
    part("tokens", " tokens"),
    part("cost", ""),
  ];
}

export const editList = ({ edits = [], editCount }: { edits?: readonly CheckEdit[]; editCount: number }): string =>
  nameList(
    edits.map(({ path, change }) => `${path} (${change})`),
    editCount,
  );

/** What a complete goal has passed. */
export function groundsOf({ options, lastCheck, claim, undoneFrom }: Goal): string {
  if (undoneFrom !== undefined) return `checkpoint ${undoneFrom} only, which an undo has since taken back`;
  const check = lastCheck?.passed ? lastCheck : undefined;
  return [
    options.verify !== undefined && check && "check passed",
    check && !check.edits && "edits to the check were not watched",
    check?.editCount && `${claim?.reviewerId ? "" : "unreviewed "}edits to the check: ${editList(check)}`,
    claim?.reviewerId && options.review !== false && "reviewer agreed",
  ]
    .filter(Boolean)
    .join(", ");
}

/** The goal's state, its reason and its spend. */
export function goalSummary(store: Store, goal: Goal, objectiveChars: number): string {
  const checklist = checklistOf(goal.notes);
  const grounds = goal.status === "complete" && groundsOf(goal);
  const lines = [
    clip(goal.title, objectiveChars),
    goal.wait?.reason &&
      `Waits for: ${goal.wait.reason}${goal.wait.command ? ` (until \`${oneLine(goal.wait.command, 200)}\`)` : ""}`,
    checklist &&
      `Checklist: ${checklist.done}/${checklist.total}${checklist.next && goal.status !== "complete" ? `, next: ${oneLine(checklist.next, 200)}` : ""}`,
    goal.score && `Score: ${progressText(goal.score)} after ${plural(goal.score.trials.length, "trial")}`,
    goal.status !== "active" &&
      hasUnjudgedChanges(store.state, goal) &&
      "The files differ from the best, and have not been measured.",
    goal.reason && `Reason: ${goal.reason}`,
    goal.status === "complete" && `Evidence: ${goal.evidence}`,
    grounds && `Verified: ${grounds}`,
    `Spent: ${spendParts(goal, store.spend()).join(" · ")}`,
    ...summarizeOptions(goal.options),
    store.readOnly,
  ];
  const state = goal.phase ? `active, ${goalState(goal, Date.now())}` : goal.status;
  return `Goal: ${state}\n${indented(lines.filter(Boolean).join("\n"))}`;
}

/** A text with more lines than this may not fit a screen. */
const SCREEN_LINES = 16;
const SHORT_OBJECTIVE_CHARS = 400;

/** All about the goal. If that is long, its state comes last, where it stays on the screen. */
export function goalView(sources: ThreadSources, goal: Goal): string {
  const { title, notes } = goal;
  const threads = [...sources.store.state.threads.values()].filter((thread) => thread.goalId === goal.id);
  const lines = threads.slice(-20).map((thread) => indented(threadLine(sources, thread)));
  const isLong = title.length > SHORT_OBJECTIVE_CHARS || title.split("\n").length > 4;
  const rest = [
    ...(isLong ? [`Objective\n${indented(title)}`] : []),
    ...(notes ? [`Notes\n${indented(notes)}`] : []),
    ...(lines.length > 0 ? [`Threads (${threads.length})`, ...lines] : []),
  ];
  const summary = goalSummary(sources.store, { ...goal, title: isLong ? oneLine(title, 160) : title }, title.length);
  const fits = !isLong && [summary, ...rest].join("\n").split("\n").length <= SCREEN_LINES;
  return (fits ? [summary, ...rest] : [...rest, summary]).join("\n");
}
