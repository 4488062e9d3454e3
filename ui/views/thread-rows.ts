import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import type { Thread } from "../../machines/state.ts";
import { clip, formatCost, formatDuration } from "../../reducers/text.ts";
import { gist, lastLines, padded, plainLine, spread } from "./lines.ts";
import type { ThreadCard } from "./thread-card.ts";
import { contextOf, countsLine, lookOf, roleOf } from "./thread-card.ts";

export interface ThreadRows {
  /** Those that are counted. */
  threads: readonly Thread[];
  /** Those that get a row, the most urgent first. */
  listed: readonly Thread[];
  unmerged: number;
  cardOf(thread: Thread): ThreadCard;
}

function activityOf({ thread, doing, progress }: ThreadCard): string {
  const [printed] = lastLines(thread.status === "active" ? (progress?.output ?? "") : "", 1);
  const what = thread.status === "orphaned" ? `orphaned · ${doing}` : doing;
  return plainLine(printed ? `${clip(what, 24)} › ${printed}` : what);
}

/** The threads by the editor: their counts, and at most `height` lines in all. */
export function threadRowLines(data: ThreadRows, hint: string, theme: Theme, width: number, height: number): string[] {
  const { threads, listed, unmerged } = data;
  const cards = listed.slice(0, height - 1).map(data.cardOf);
  const counts = [
    theme.fg("text", "Threads"),
    countsLine(threads, theme),
    unmerged > 0 && theme.fg("warning", `${unmerged} not merged`),
    theme.fg("dim", formatCost(threads.reduce((sum, { usage }) => sum + usage.cost, 0))),
  ];
  const title = ` ${counts.filter(Boolean).join("  ")}`;
  const names = cards.map(
    ({ thread }) => `${theme.fg("text", plainLine(thread.name, 18))} ${theme.fg("dim", roleOf(thread))}`,
  );
  const nameWidth = Math.max(...names.map(visibleWidth));
  const figures = cards.map((card) =>
    card.thread.status === "active" ? `${contextOf(card)} ${formatDuration(card.workedMs).padStart(3)}` : "",
  );
  const figureWidth = Math.max(...figures.map(({ length }) => length));
  const room = width - nameWidth - figureWidth - 10;
  const tasks = cards.map(({ thread }) => gist(thread.task));
  const taskWidth = room < 30 ? 0 : Math.min(Math.floor(room * 0.45), Math.max(...tasks.map(visibleWidth)));
  const rows = cards.map((card, index) => {
    const { sign, color } = lookOf(card.thread);
    const task = taskWidth > 0 ? `${padded(theme.fg("muted", tasks[index] ?? ""), taskWidth)}  ` : "";
    const activity = theme.fg(card.thread.phase === "working" ? "dim" : "warning", activityOf(card));
    const left = `   ${theme.fg(color, sign)} ${padded(names[index] ?? "", nameWidth)} ${task}${activity}`;
    return spread(left, `${theme.fg("dim", (figures[index] ?? "").padStart(figureWidth))} `, width);
  });
  return [width >= 60 && hint ? spread(title, `${theme.fg("dim", hint)} `, width) : title, ...rows];
}
