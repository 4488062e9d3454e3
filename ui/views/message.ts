import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { GOAL_MARK } from "../../effects/log/names.ts";
import type { MessageDetails, MessageSummary } from "../../effects/parent/messages.ts";
import { firstLines, gist, plainLine } from "./lines.ts";
import type { Part } from "./spoken.ts";
import { partLines, partsOf } from "./spoken.ts";
import type { Look } from "./thread-card.ts";
import { lookOf } from "./thread-card.ts";

/** With more messages than this in one, each gets a single line. */
const MAX_RENDERED = 3;
const SHOWN_LINES = 12;

/** These rows stay as they are, so each tells what happened and not how things stand. */
const HAPPENINGS: Partial<Record<MessageSummary["kind"], Look>> = {
  question: { sign: "?", color: "warning", word: "asked" },
  stuck: { sign: "■", color: "warning", word: "did not stop" },
  note: { sign: "·", color: "dim", word: "noted" },
};

/** The quoted words of each thread that a block tells of, in its order. */
function wordsByThread(block: string): Part[][] {
  const threads: Part[][] = [];
  for (const part of partsOf(block)) {
    if (part.tag) threads.at(-1)?.push(part);
    else for (const _title of part.text.matchAll(/^Thread .+? \(\w+\)/gm)) threads.push([]);
  }
  return threads;
}

const TOPICS = {
  objective: "the objective is put before the model",
  verdict: "the model is told why its claim was refused",
  wrapUp: "the model is asked to wrap up",
  stall: "the model is warned that it makes no progress",
  wait: "the wait is over",
  options: "the model is told the new options",
  trial: "the model is told the result",
  limit: "the model is told that a limit is near",
};

/** An automatic message to the model: what the threads said in it, and what it says about the goal. */
export function messageLines(
  blocks: readonly string[],
  { summaries = [], topic }: MessageDetails,
  expanded: boolean,
  theme: Theme,
  width: number,
): readonly string[] {
  const { goal = [], others = [] } = Object.groupBy(blocks, (block) =>
    block.startsWith(GOAL_MARK) ? "goal" : "others",
  );
  const words = wordsByThread(others.at(-1) ?? "");
  const linesOf = (parts: readonly Part[]): string[] => parts.flatMap((part) => partLines(part, theme, width));
  const threads = summaries.flatMap(({ kind, name, status, excerpt }, index) => {
    const { sign, color, word } = HAPPENINGS[kind] ?? lookOf({ status, phase: undefined });
    const title = ` ${theme.fg(color, sign)} ${theme.fg("text", plainLine(name))} ${theme.fg(color, word)}`;
    const said = words[index] ?? [];
    const cause = kind === "report" && status !== "done" ? plainLine(excerpt) : "";
    const text = said[0]?.text ?? excerpt;
    const fitsBeside = !text.includes("\n") && visibleWidth(title) + text.length + 2 <= width;
    if (!expanded && (cause || fitsBeside || summaries.length > MAX_RENDERED))
      return [`${title}  ${theme.fg("muted", cause || gist(text))}`];
    const lines = linesOf(said).map((line) => ` ${line.trimEnd()}`);
    return [
      `${title}  ${theme.fg("muted", cause)}`,
      ...(expanded ? lines : firstLines(lines, SHOWN_LINES, theme, "   ")),
    ];
  });
  if (goal.length === 0) return threads;
  const quotes = expanded ? linesOf(goal.flatMap(partsOf).filter(({ tag }) => tag)) : [];
  return [...threads, theme.fg("dim", ` ↻ ${topic ? TOPICS[topic] : "the goal goes on"}`), ...quotes];
}
