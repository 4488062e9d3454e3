import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { Progress } from "../../effects/child/protocol.ts";
import type { Thread } from "../../machines/state.ts";
import { formatCost, formatDuration, formatTokens, plural } from "../../reducers/text.ts";
import { firstLines, gist, lastLines, markdownLines, plainLine } from "./lines.ts";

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

export interface Look {
  sign: string;
  color: ThemeColor;
  word: string;
}

export function lookOf({ status, phase }: Pick<Thread, "status" | "phase">): Look {
  const [sign, color, word] = LOOKS[status === "active" ? (phase ?? "working") : status];
  return { sign, color, word };
}

export const figuresOf = ({ thread, workedMs }: ThreadCard): string[] => [
  formatDuration(workedMs),
  plural(thread.turns, "turn"),
  `${formatTokens(thread.usage.tokens - thread.outputTokens)} in, ${formatTokens(thread.outputTokens)} out`,
  formatCost(thread.usage.cost),
];

export const modelOf = ({ spec }: Thread): string =>
  `${plainLine(spec.model.slice(spec.model.indexOf("/") + 1), 40)}${spec.thinking === "off" ? "" : ` ${spec.thinking}`}`;

/** Its role, unless its name says that already. */
export const roleOf = ({ name, spec: { role } }: Thread): string =>
  role && !name.startsWith(role) ? plainLine(role, 16) : "";

export const contextOf = ({ thread, progress }: ThreadCard): string =>
  thread.status === "active" && progress?.contextUsed ? `${Math.ceil(100 * progress.contextUsed)}% ctx` : "";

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

const SHOWN_REPORT_LINES = 8;
const SHOWN_OUTPUT_LINES = 4;

const titleOf = ({ name }: Thread, { sign, color, word }: Look, facts: string[], theme: Theme): string =>
  `${theme.fg(color, sign)} ${theme.fg("text", plainLine(name))} ${theme.fg(color, word)}  ${theme.fg("dim", facts.join(" · "))}`;

/** An open thread in a row that will never be drawn again, and so says only what stays true. */
export const spawnedLines = (thread: Thread, theme: Theme): string[] => [
  titleOf(thread, { sign: "▸", color: "accent", word: "spawned" }, [modelOf(thread)], theme),
  `  ${theme.fg("muted", gist(thread.task))}`,
];

/** One thread in a tool row: a line of facts, and below it the latest or, expanded, everything. */
export function cardLines(card: ThreadCard, detail: "line" | "latest" | "all", theme: Theme, width: number): string[] {
  const { thread, progress, doing } = card;
  const facts = thread.startedAt === undefined ? [modelOf(thread)] : [modelOf(thread), ...figuresOf(card)];
  const title = titleOf(thread, lookOf(thread), facts, theme);
  const below = (text: string, tone: ThemeColor): string[] => (text ? [`  ${theme.fg(tone, plainLine(text))}`] : []);
  const said = thread.report?.text || progress?.text || "";
  if (detail === "line") return [title, ...below(doing || gist(said), "muted")];
  const calls = (progress?.calls ?? []).slice(detail === "all" ? 0 : -2).flatMap((call) => below(`› ${call}`, "dim"));
  const output = lastLines(thread.status === "active" ? (progress?.output ?? "") : "", SHOWN_OUTPUT_LINES);
  const latest = [
    ...calls,
    ...output.map((line) => `    ${theme.fg("toolOutput", line)}`),
    ...(doing === progress?.activity ? [] : below(doing, "muted")),
  ];
  if (detail === "latest" && !thread.report?.text) return [title, ...latest, ...below(gist(said), "muted")];
  const words = said ? markdownLines(said, width, 2) : [];
  if (detail === "latest") return [title, ...latest, ...firstLines(words, SHOWN_REPORT_LINES, theme, "  ")];
  return [
    title,
    ...below(`Task: ${thread.task}`, "dim"),
    ...below(thread.remarks.join(" "), "warning"),
    ...latest,
    ...words,
  ];
}
