import type { Theme } from "@earendil-works/pi-coding-agent";
import { GOAL_MARK } from "../../effects/log/names.ts";
import type { LetterSummary } from "../../effects/parent/compose.ts";
import { gist, plainLine } from "./lines.ts";
import { lookOf, markdownLines } from "./thread-card.ts";

const FENCE_LINE = /^<\/?(report|partial_report|question|note|call|objective)>$/gm;

function letterLine({ kind, name, status, excerpt }: LetterSummary, theme: Theme): string {
  const phase = ({ question: "asking", stuck: "stopping", note: "working", report: undefined } as const)[kind];
  const { sign, color, word } = lookOf({ status, phase });
  return ` ${theme.fg(color, sign)} ${theme.fg("text", plainLine(name))} ${theme.fg(color, word)}  ${theme.fg("muted", gist(excerpt))}`;
}

function goalLine(block: string): string {
  if (block.includes("A limit is spent")) return "the model is asked to wrap up";
  return block.includes("<objective>") ? "the objective is put before the model" : "the goal goes on";
}

/** An automatic message to the model: a line for each thing in it or, expanded, its words. */
export function messageLines(
  blocks: readonly string[],
  letters: readonly LetterSummary[],
  expanded: boolean,
  theme: Theme,
  width: number,
): readonly string[] {
  if (expanded) return blocks.flatMap((block) => markdownLines(block.replace(FENCE_LINE, ""), width, 1));
  const goal = blocks
    .filter((block) => block.startsWith(GOAL_MARK))
    .map((block) => theme.fg("dim", ` ↻ ${goalLine(block)}`));
  return [...letters.map((letter) => letterLine(letter, theme)), ...goal];
}
