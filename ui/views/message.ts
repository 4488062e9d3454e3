import type { Theme } from "@earendil-works/pi-coding-agent";
import { GOAL_MARK } from "../../effects/log/names.ts";
import type { MessageDetails, MessageSummary } from "../../effects/parent/messages.ts";
import { gist, plainLine } from "./lines.ts";
import { lookOf, markdownLines } from "./thread-card.ts";

const FENCE_LINE = /^<\/?(report|partial_report|question|note|call|objective|notes|user_messages|output)>$/gm;

function summaryLine({ kind, name, status, excerpt }: MessageSummary, theme: Theme): string {
  const phase = ({ question: "asking", stuck: "stopping", note: "working", report: undefined } as const)[kind];
  const { sign, color, word } = lookOf({ status, phase });
  return ` ${theme.fg(color, sign)} ${theme.fg("text", plainLine(name))} ${theme.fg(color, word)}  ${theme.fg("muted", gist(excerpt))}`;
}

const TOPICS = {
  objective: "the objective is put before the model",
  verdict: "the model is told why its claim was refused",
  wrapUp: "the model is asked to wrap up",
  stall: "the model is warned that it makes no progress",
  wait: "the wait is over",
  options: "the model is told the new options",
  limit: "the model is told that a limit is near",
};

/** An automatic message to the model: a line for each thing in it or, expanded, its words. */
export function messageLines(
  blocks: readonly string[],
  { summaries = [], topic }: MessageDetails,
  expanded: boolean,
  theme: Theme,
  width: number,
): readonly string[] {
  if (expanded) return blocks.flatMap((block) => markdownLines(block.replace(FENCE_LINE, ""), width, 1));
  const isAboutGoal = blocks.some((block) => block.startsWith(GOAL_MARK));
  const goal = isAboutGoal ? [theme.fg("dim", ` ↻ ${topic ? TOPICS[topic] : "the goal goes on"}`)] : [];
  return [...summaries.map((summary) => summaryLine(summary, theme)), ...goal];
}
