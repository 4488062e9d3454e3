import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { formatCost, formatDuration, formatTokens } from "../../reducers/text.ts";
import { shortPath } from "./header.ts";
import { plainLine } from "./lines.ts";

export interface FooterData {
  model: string;
  provider: string;
  thinking: string | undefined;
  /** `usedTokens` is unknown between a compaction and the next reply. */
  context: { windowTokens: number; usedTokens: number | undefined };
  goal: { text: string; color: ThemeColor } | undefined;
  branch: string | undefined;
  elapsedMs: number;
  cost: { total: number; threads: number };
  folder: string;
  /** Other extensions' statuses, with their own colours. */
  statuses: readonly string[];
}

/** The higher the rank, the longer a part stays as the footer narrows. */
interface Part {
  text: string;
  rank: number;
  onRight?: boolean;
}

function contextPart({ windowTokens, usedTokens }: FooterData["context"], theme: Theme, brief: boolean): string {
  if (windowTokens <= 0) return "";
  if (usedTokens === undefined) return theme.fg("muted", "compacted");
  const left = Math.max(0, windowTokens - usedTokens);
  const percent = Math.round((100 * left) / windowTokens);
  const color = percent <= 15 ? "error" : percent <= 35 ? "warning" : "muted";
  return theme.fg(color, brief ? `${percent}%` : `${percent}% left (${formatTokens(left)})`);
}

export function footerLines(data: FooterData, theme: Theme, width: number): string[] {
  const dim = (text: string | undefined): string => (text ? theme.fg("dim", plainLine(text)) : "");
  const { total, threads } = data.cost;
  const inner = width - 2;
  const parts: Part[] = [
    { rank: 7, text: theme.fg("text", plainLine(data.model, 40)) },
    { rank: 1, text: dim(data.provider) },
    { rank: 4, text: dim(data.thinking) },
    { rank: 9, text: contextPart(data.context, theme, inner < (data.goal ? 22 + data.goal.text.length : 16)) },
    { rank: 8, text: data.goal ? theme.fg(data.goal.color, data.goal.text) : "" },
    { rank: 3, onRight: true, text: dim(data.branch) },
    { rank: 2, onRight: true, text: dim(formatDuration(data.elapsedMs)) },
    { rank: 5, onRight: true, text: threads > 0 ? dim(`threads ${formatCost(threads)}`) : "" },
    { rank: 6, onRight: true, text: theme.fg("muted", formatCost(total)) },
    { rank: 0, onRight: true, text: dim(shortPath(data.folder, 32)) },
  ].filter(({ text }) => text !== "");
  const separator = theme.fg("borderMuted", " · ");
  const kept = new Set<Part>();
  let used = -3;
  for (const part of parts.toSorted((a, b) => b.rank - a.rank)) {
    used += 3 + visibleWidth(part.text);
    if (used > inner && kept.size > 0) break;
    kept.add(part);
  }
  const side = (onRight: boolean): string =>
    parts.flatMap((part) => (kept.has(part) && !!part.onRight === onRight ? [part.text] : [])).join(separator);
  const [left, right] = [side(false), side(true)];
  const gap = " ".repeat(Math.max(1, inner - visibleWidth(left) - visibleWidth(right)));
  const statuses = data.statuses.map((status) => status.replace(/[\r\n\t]+/g, " ")).join(separator);
  return [` ${left}${right && gap + right}`, ...(statuses ? [` ${statuses}`] : [])];
}
