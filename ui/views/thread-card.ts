import { getMarkdownTheme, type Theme, type ThemeColor } from "@earendil-works/pi-coding-agent";
import { Markdown } from "@earendil-works/pi-tui";
import type { Progress } from "../../effects/child/protocol.ts";
import type { Thread } from "../../machines/state.ts";
import { formatCost, formatDuration, formatTokens, plural } from "../../reducers/text.ts";
import { gist, plainBlock, plainLine, spread } from "./lines.ts";

/** What every view of a thread is drawn from. */
export interface ThreadCard {
  thread: Thread;
  /** What it is doing, or how it ended. */
  doing: string;
  workedMs: number;
  progress: Progress | undefined;
}

const LOOKS = {
  queued: ["○", "dim", "queued"],
  working: ["●", "accent", "running"],
  asking: ["?", "warning", "asking"],
  backingOff: ["↻", "warning", "retrying"],
  stopping: ["◐", "warning", "stopping"],
  done: ["✓", "success", "done"],
  failed: ["✗", "error", "failed"],
  stopped: ["■", "warning", "stopped"],
  orphaned: ["■", "warning", "orphaned"],
  closed: ["·", "dim", "closed"],
} as const;

export function lookOf({ status, phase }: Pick<Thread, "status" | "phase">): {
  sign: string;
  color: ThemeColor;
  word: string;
} {
  const [sign, color, word] = LOOKS[status === "active" ? (phase ?? "working") : status];
  return { sign, color, word };
}

export const figuresOf = ({ thread, workedMs }: ThreadCard): string[] => [
  formatDuration(workedMs),
  plural(thread.turns, "turn"),
  `${formatTokens(thread.usage.tokens)} tokens`,
  formatCost(thread.usage.cost),
];

export const modelOf = ({ spec }: Thread): string => plainLine(spec.model.slice(spec.model.indexOf("/") + 1), 40);

export const markdownLines = (text: string, width: number, paddingX = 0): readonly string[] =>
  new Markdown(plainBlock(text), paddingX, 0, getMarkdownTheme()).render(Math.max(width, 2 * paddingX + 2));

/** How many threads are in each state, as in "● 3 running  ✓ 2 done". */
export function countsLine(threads: readonly Thread[], theme: Theme): string {
  const groups = Map.groupBy(threads, (thread) => lookOf(thread).word);
  const order = [
    "asking",
    "working",
    "backingOff",
    "stopping",
    "queued",
    "done",
    "failed",
    "stopped",
    "orphaned",
  ] as const;
  return order
    .map((key) => LOOKS[key])
    .flatMap(([sign, color, word]) =>
      groups.has(word) ? [`${theme.fg(color, sign)} ${theme.fg("muted", `${groups.get(word)?.length} ${word}`)}`] : [],
    )
    .join("  ");
}

export function widgetLines(threads: readonly Thread[], hint: string, theme: Theme, width: number): string[] {
  const cost = theme.fg("dim", formatCost(threads.reduce((sum, { usage }) => sum + usage.cost, 0)));
  const line = ` ${theme.fg("text", "Threads")}  ${countsLine(threads, theme)}  ${cost}`;
  return [width >= 80 ? spread(line, `${theme.fg("dim", hint)} `, width) : line];
}

/** One thread in a tool row: a line of facts, and below it the latest or, expanded, everything. */
export function cardLines(card: ThreadCard, detail: "line" | "latest" | "all", theme: Theme, width: number): string[] {
  const { thread, progress, doing } = card;
  const { sign, color, word } = lookOf(thread);
  const facts = thread.startedAt === undefined ? [modelOf(thread)] : [modelOf(thread), ...figuresOf(card)];
  const title = `${theme.fg(color, sign)} ${theme.fg("text", plainLine(thread.name))} ${theme.fg(color, word)}  ${theme.fg("dim", facts.join(" · "))}`;
  const below = (text: string, tone: ThemeColor): string[] => (text ? [`  ${theme.fg(tone, plainLine(text))}`] : []);
  const said = thread.report?.text || progress?.text || "";
  if (detail === "line") return [title, ...below(doing || gist(said), "muted")];
  const calls = (progress?.calls ?? []).slice(detail === "all" ? 0 : -2).flatMap((call) => below(`› ${call}`, "dim"));
  const status = doing === progress?.activity ? [] : below(doing, "muted");
  if (detail === "latest") return [title, ...calls, ...status, ...below(gist(said), "muted")];
  return [
    title,
    ...below(`Task: ${thread.task}`, "dim"),
    ...below(thread.remarks.join(" "), "warning"),
    ...calls,
    ...status,
    ...(said ? markdownLines(said, width, 2) : []),
  ];
}
