import type { Goal, State, Thread } from "../../machines/state.ts";
import { activeGoal, isOpen, mergeStateOf } from "../../machines/state.ts";
import { trialTable } from "../../reducers/goal/score-text.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, fairShare, oneLine, quoted } from "../../reducers/text.ts";
import { automatic } from "./goal-text.ts";

/** Below this an item would say nothing, so older ones are left out instead. */
const LEAST_CHARS = 300;
/** Kept for the headings and tags. */
const FRAME_CHARS = 600;

/** As many of the items as fit, newest first. With `share`, long ones are cut so that more can stay. */
function fit(newestFirst: readonly string[], budget: number, share: boolean): string {
  const sizes = newestFirst.map(({ length }) => length + 1);
  const most = share ? Math.max(LEAST_CHARS, fairShare(sizes, budget) - 1) : budget - 1;
  const kept: string[] = [];
  let left = budget;
  for (const item of newestFirst) {
    if (left <= Math.min(item.length, LEAST_CHARS)) break;
    kept.push(clip(item, Math.min(most, left - 1)));
    left -= (kept.at(-1)?.length ?? 0) + 1;
  }
  const more = newestFirst.length - kept.length;
  return [...kept, ...(more > 0 ? [`[${more} older left out]`] : [])].join("\n");
}

function threadItem(state: State, thread: Thread): string {
  const { name, id, task, question, goalId, status } = thread;
  const marks = [
    id,
    !isOpen(thread) && status,
    !isOpen(thread) && mergeStateOf(state, thread),
    activeGoal(state) && !goalId && "not the goal's",
  ];
  const asks = question && isOpen(thread) ? `[Waits for your answer to: ${oneLine(question.text, 400)}] ` : "";
  return `- ${name} (${marks.filter(Boolean).join(", ")}): ${asks}${task}`;
}

export function checkText({ lastCheck, options }: Goal): string | undefined {
  if (!lastCheck?.passed) return lastCheck?.details;
  return `The check \`${options.verify}\` passed.${lastCheck.output && `\n${quoted("output", lastCheck.output)}`}`;
}

/** What must outlive a summary, word for word. Unless it `isCompacted`, the model still has all but the open threads. */
export function pinnedBlocks(state: State, isCompacted: boolean): string[] {
  const goal = isCompacted && state.goal?.status !== "complete" ? state.goal : undefined;
  const threads = [...(isCompacted ? state.threads : state.open).values()].filter(({ purpose }) => purpose === "task");
  const { open = [], over = [] } = Object.groupBy(threads.reverse(), (thread) => (isOpen(thread) ? "open" : "over"));
  const check = goal && !goal.score && checkText(goal);
  const score = state.goal?.status === "complete" ? undefined : state.goal?.score;
  const item = (thread: Thread): string => threadItem(state, thread);
  const sections: Array<[items: string[], share: boolean, frame: (text: string) => string]> = [
    [
      goal?.notes ? [goal.notes] : [],
      false,
      (text) => automatic(`Your notes as you last saved them, which may be behind:\n${quoted("notes", text)}`),
    ],
    [
      goal?.said.toReversed().map((text) => `- ${text}`) ?? [],
      false,
      (text) =>
        automatic(`What the user has said since the goal began, newest first:\n${quoted("user_messages", text)}`),
    ],
    [check ? [check] : [], false, (text) => automatic(`The last check:\n${text}`)],
    [
      score ? trialTable(score, LIMITS.listedTrials).reverse() : [],
      false,
      (text) => automatic(`The trials so far, newest first:\n${quoted("output", text)}`),
    ],
    [open.map(item), true, (text) => `[Weft, automatic] These threads are open; do not start them again.\n${text}`],
    [
      over.map(item),
      true,
      (text) => `[Weft, automatic] These threads have ended; collect reads a report again.\n${text}`,
    ],
  ];
  // The notes are short enough to stay whole, and the rest share what is left.
  const sizes = sections.map(([items]) => items.reduce((sum, { length }) => sum + length + 1, 0));
  const [notesSize = 0, ...others] = sizes;
  const share = fairShare(others, LIMITS.pinnedChars - FRAME_CHARS - notesSize);
  return sections.flatMap(([items, shares, frame], index) =>
    items.length > 0 ? [frame(fit(items, index === 0 ? notesSize : share, shares))] : [],
  );
}
