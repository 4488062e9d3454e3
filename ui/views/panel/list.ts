import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Goal, State, Thread } from "../../../machines/state.ts";
import { hasUnmergedWork, isFinished, isOpen, openThreads } from "../../../machines/state.ts";
import type { Checkpoint } from "../../../reducers/checkpoint/reduce.ts";
import { formatCost, formatDuration } from "../../../reducers/text.ts";
import { authorOf, scoreAt } from "../changes-text.ts";
import { goalTitle } from "../goal-card.ts";
import { coloredCounts, gist, padded, plainLine, spread, timeOf } from "../lines.ts";
import type { ThreadCard } from "../thread-card.ts";
import { lookOf, roleOf } from "../thread-card.ts";
import { listRow, windowStart } from "./frame.ts";

/** Something that can be selected. Its `id` stays as it moves between sections. */
export type Row = { id: string } & (
  | { kind: "goal"; goal: Goal }
  | { kind: "thread"; thread: Thread }
  | { kind: "checkpoint"; checkpoint: Checkpoint }
);

export interface Section {
  title: string;
  rows: Row[];
}

export function sectionsOf(state: State): Section[] {
  const { goal, threads, checkpoints } = state;
  const rowOf = (thread: Thread): Row => ({ id: thread.id, kind: "thread", thread });
  const finished = [...threads.values()]
    .filter((one) => isFinished(one) || (!isOpen(one) && hasUnmergedWork(state, one)))
    .reverse();
  const taken = checkpoints.map((checkpoint): Row => ({ id: `#${checkpoint.number}`, kind: "checkpoint", checkpoint }));
  const ofThreads = [
    { title: "ACTIVE", rows: openThreads(state).map(rowOf) },
    { title: "DONE", rows: finished.map(rowOf) },
  ];
  return [
    ...(goal ? [{ title: "", rows: [{ id: "goal", kind: "goal", goal } as const] }] : []),
    ...(threads.size > 0 ? ofThreads : []),
    ...(taken.length > 0 ? [{ title: "CHECKPOINTS", rows: taken.reverse() }] : []),
  ];
}

export interface ListData {
  state: State;
  sections: readonly Section[];
  selected: Row | undefined;
  cardOf(thread: Thread): ThreadCard;
}

/** Between two calls, its task says more about a thread than that it is thinking. */
function summaryOf({ thread, doing, progress }: ThreadCard): string {
  const isBetweenCalls = thread.phase === "working" && !progress?.activity && !thread.note;
  return doing && !isBetweenCalls ? plainLine(doing) : gist(thread.report?.text || thread.task);
}

function threadLines(card: ThreadCard, roomy: boolean, theme: Theme, width: number): string[] {
  const { thread } = card;
  const { sign, color } = lookOf(thread);
  const figures =
    thread.startedAt === undefined ? "" : `${formatDuration(card.workedMs)}  ${formatCost(thread.usage.cost)}`;
  const activity = theme.fg(thread.question ? "warning" : "muted", summaryOf(card));
  const title = `${theme.fg(color, sign)} ${theme.fg("text", plainLine(thread.name, 24).padEnd(roomy ? 0 : 9))}`;
  return [
    spread(`${title} ${roomy ? theme.fg("dim", roleOf(thread)) : activity}`, theme.fg("dim", figures), width),
    ...(roomy ? [`  ${activity}`] : []),
  ];
}

function checkpointLine(checkpoint: Checkpoint, state: State, theme: Theme, width: number): string {
  const { number, at, files, passed } = checkpoint;
  const check = passed === undefined ? " " : theme.fg(passed ? "success" : "error", passed ? "✓" : "✗");
  const left = `${check} ${theme.fg("text", `#${number}`)} ${theme.fg("dim", timeOf(at))} ${theme.fg("muted", plainLine(`${authorOf(checkpoint, state)} ${scoreAt(state, number) ?? ""}`))}`;
  return spread(left, number > 0 && files > 0 ? coloredCounts(checkpoint, theme) : "", width);
}

/** How many lines the list has with one for each row. */
export const listLength = (sections: readonly Section[]): number =>
  sections.reduce((sum, { title, rows }) => sum + rows.length + (title ? 1 : 0), 0);

/** The part of the list around the selected row. Only that is laid out. */
export function listLines(data: ListData, theme: Theme, width: number, height: number): string[] {
  const { state, sections, selected } = data;
  const roomy = listLength(sections) + sections.length + state.threads.size <= height;
  const slots = sections.flatMap(
    (section, index): Array<Section | Row | undefined> => [
      ...(roomy && index > 0 ? [undefined] : []),
      ...(section.title ? [section] : []),
      ...section.rows,
    ],
  );
  const first = windowStart(Math.max(0, slots.indexOf(selected)), slots.length, height);
  const heading = ({ title, rows }: Section): string => padded(` ${theme.fg("dim", `${title} ${rows.length}`)}`, width);
  return slots.slice(first, first + height).flatMap((slot, index) => {
    if (!slot) return [" ".repeat(width)];
    if ("rows" in slot) return [heading(slot)];
    // The heading of a section that begins above stays in view.
    const above = index === 0 && slot !== selected ? sections.find(({ rows }) => rows.includes(slot)) : undefined;
    if (above?.title) return [heading(above)];
    const lines =
      slot.kind === "thread"
        ? threadLines(data.cardOf(slot.thread), roomy, theme, width - 2)
        : [
            slot.kind === "goal"
              ? goalTitle(slot.goal, theme)
              : checkpointLine(slot.checkpoint, state, theme, width - 2),
          ];
    return lines.map((line) => listRow(line, slot === selected, theme, width));
  });
}
