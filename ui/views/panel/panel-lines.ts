import type { Theme } from "@earendil-works/pi-coding-agent";
import { isOpen, type Thread } from "../../../machines/state.ts";
import { formatCost, formatDuration } from "../../../reducers/text.ts";
import { fit, gist, padded, plainLine, spread } from "../lines.ts";
import { countsLine, figuresOf, lookOf, modelOf, type ThreadCard } from "../thread-card.ts";

export interface PanelData {
  /** The active ones first. */
  threads: readonly Thread[];
  selected: Thread | undefined;
  zoomed: boolean;
  cardOf(thread: Thread): ThreadCard;
  /** The selected thread's transcript, each row exactly `width` wide. */
  transcript(width: number, height: number): readonly string[];
  /** Keys, a prompt or the last action's answer. */
  bottom(width: number): string;
}

/** Below this, the list and the transcript take turns. */
const SPLIT_WIDTH = 84;

/** Between two calls, its task says more about a thread than that it is thinking. */
function summaryOf({ thread, doing, progress }: ThreadCard): string {
  const isBetweenCalls = thread.phase === "working" && !progress?.activity && !thread.note;
  return gist(isBetweenCalls ? thread.task : doing || thread.report?.text || "");
}

function threadRows(card: ThreadCard, isSelected: boolean, roomy: boolean, theme: Theme, width: number): string[] {
  const { thread } = card;
  const { sign, color } = lookOf(thread);
  const name = plainLine(thread.name, 24);
  const role = thread.spec.role && !thread.name.startsWith(thread.spec.role) ? plainLine(thread.spec.role) : "";
  const figures =
    thread.startedAt === undefined ? "" : `${formatDuration(card.workedMs)}  ${formatCost(thread.usage.cost)}`;
  const activity = theme.fg(thread.question ? "warning" : "muted", summaryOf(card));
  const title = `${theme.fg(color, sign)} ${isSelected ? theme.bold(theme.fg("text", name)) : theme.fg("text", name)}`;
  const rows = [
    spread(`${title} ${roomy ? theme.fg("dim", role) : activity}`, theme.fg("dim", figures), width - 2),
    ...(roomy ? [`  ${activity}`] : []),
  ];
  return rows.map((row) => {
    const text = `${padded(row, width - 2)} `;
    // A cut line ends in a full reset, which would end the background early.
    return isSelected
      ? theme.bg("selectedBg", theme.fg("accent", "▌") + text.replaceAll("\x1b[0m", "\x1b[22;39m"))
      : ` ${text}`;
  });
}

function listLines({ threads, selected, cardOf }: PanelData, theme: Theme, width: number, height: number): string[] {
  const activeCount = threads.filter(isOpen).length;
  const roomy = 2 * threads.length + 3 <= height;
  const capacity = Math.max(1, roomy ? threads.length : height - 3);
  const index = selected ? threads.indexOf(selected) : 0;
  const first = Math.max(0, Math.min(index - Math.floor(capacity / 2), threads.length - capacity));
  const shown = threads.slice(first, first + capacity);
  const section = (title: string, total: number, members: Thread[]): string[] => [
    ` ${theme.fg("dim", `${title} ${members.length < total ? `${members.length} of ` : ""}${total}`)}`,
    ...members.flatMap((thread) => threadRows(cardOf(thread), thread === selected, roomy, theme, width)),
  ];
  const done = shown.filter((thread) => !isOpen(thread));
  return [
    ...section("ACTIVE", activeCount, shown.filter(isOpen)),
    "",
    ...section("DONE", threads.length - activeCount, done),
  ];
}

function detailLines(data: PanelData, theme: Theme, width: number, height: number): string[] {
  if (!data.selected)
    return [padded(theme.fg("dim", " No threads yet. Ask the model, or try /subagents spawn scout <task>."), width)];
  const card = data.cardOf(data.selected);
  const { thread } = card;
  const { color, word } = lookOf(thread);
  const kind = thread.spec.worktreeId ? "in a worktree" : thread.spec.access === "write" ? "writer" : "reader";
  const facts = [thread.spec.role, kind, modelOf(thread), thread.attempt > 1 && `attempt ${thread.attempt}`]
    .filter(Boolean)
    .join(" · ");
  const head = [
    ` ${theme.bold(theme.fg("text", plainLine(thread.name)))} ${theme.fg(color, word)}  ${theme.fg("dim", plainLine(facts))}`,
    ` ${theme.fg("dim", figuresOf(card).join(" · "))}  ${theme.fg(thread.question ? "warning" : "muted", plainLine(card.doing, width))}`,
    theme.fg("borderMuted", "─".repeat(width)),
  ].map((line) => padded(line, width));
  return [...head, ...data.transcript(width, Math.max(0, height - head.length))];
}

/** The whole panel, exactly `height` lines. */
export function panelLines(data: PanelData, theme: Theme, width: number, height: number): string[] {
  const edge = (text: string): string => theme.fg("borderMuted", text);
  const inner = Math.max(4, width - 2);
  const bodyHeight = Math.max(1, height - 6);
  const isSplit = !data.zoomed && width >= SPLIT_WIDTH;
  const listWidth = isSplit ? Math.min(56, Math.floor(inner * 0.42)) : data.zoomed ? 0 : inner;
  const detailWidth = inner - listWidth - (isSplit ? 1 : 0);
  const list = listWidth > 0 ? listLines(data, theme, listWidth, bodyHeight) : [];
  const detail = detailWidth > 0 ? detailLines(data, theme, detailWidth, bodyHeight) : [];
  const bar = edge("│");
  const body = Array.from({ length: bodyHeight }, (_, row) => {
    const panes = [padded(list[row] ?? "", listWidth), detail[row] ?? " ".repeat(detailWidth)];
    return bar + panes.join(isSplit ? bar : "") + bar;
  });
  const rule = (left: string, joint: string, right: string): string =>
    edge(left + "─".repeat(listWidth) + (isSplit ? joint : "") + "─".repeat(detailWidth) + right);
  const cost = formatCost(data.threads.reduce((sum, { usage }) => sum + usage.cost, 0));
  const title = spread(
    ` ${theme.bold(theme.fg("accent", "Threads"))}  ${countsLine(data.threads, theme)}`,
    `${theme.fg("text", cost)} `,
    inner,
  );
  const boxed = (line: string): string => bar + padded(line, inner) + bar;
  const lines = [
    rule("╭", "─", "╮"),
    boxed(title),
    rule("├", "┬", "┤"),
    ...body,
    rule("├", "┴", "┤"),
    boxed(data.bottom(inner)),
    rule("╰", "─", "╯"),
  ];
  return (width < inner + 2 ? lines.map((line) => fit(line, width)) : lines).slice(0, height);
}
