import type { Theme } from "@earendil-works/pi-coding-agent";
import { padded, spread } from "../lines.ts";

/** Fills a pane. Each line is exactly `width` wide, since measuring them again on each frame is slow. */
export type Pane = (width: number, height: number) => readonly string[];

export interface Screen {
  title: string;
  /** At the title's other end. It is asked for after the panes. */
  corner(): string;
  /** Absent when zoomed. `rows` is as many as it can use. */
  list?: { pane: Pane; rows: number; maxWidth: number };
  detail: Pane;
  /** Which pane stays if there is room for only one. */
  prefers: "list" | "detail";
  /** Keys, a question or the last action's answer. */
  bottom(width: number): readonly string[];
}

/** Below this, the list stands above the detail. */
const SPLIT_WIDTH = 84;
const STACKED_HEIGHT = 14;
/** Below this, the frame would leave no room. */
const FRAMED_HEIGHT = 10;

export const paddedPane = (lines: readonly string[], width: number): string[] =>
  lines.map((line) => padded(line, width));

/** A row of a list, marked if it is the selected one. */
export function listRow(row: string, isSelected: boolean, theme: Theme, width: number): string {
  const text = `${padded(row, width - 2)} `;
  // A cut line ends in a full reset, which would end the background early.
  return isSelected
    ? theme.bg("selectedBg", theme.fg("accent", "▌") + text.replaceAll("\x1b[0m", "\x1b[22;39m"))
    : ` ${text}`;
}

/** Where a window of `height` begins that has `index` in its middle. */
export const windowStart = (index: number, count: number, height: number): number =>
  Math.max(0, Math.min(index - Math.floor(height / 2), count - height));

/** As many of the hints, each a key and what it does, as fit. The first and the last go last. */
export function hintLine(hints: readonly string[], theme: Theme, width: number): string {
  const [last = ""] = hints.slice(-1);
  const fits = (_hint: string, index: number): boolean =>
    index === 0 || [...hints.slice(0, index + 1), last].join("  ").length < width;
  const colored = (hint: string): string =>
    hint.replace(/^(\S+) (.*)/, (_all, key, what) => `${theme.fg("muted", key)} ${theme.fg("dim", what)}`);
  return ` ${[...hints.slice(0, -1).filter(fits), last].map(colored).join("  ")}`;
}

function filled(pane: Pane, width: number, height: number): string[] {
  const lines = pane(width, height);
  return Array.from({ length: height }, (_, row) => lines[row] ?? " ".repeat(width));
}

/** A screen of the panel, exactly `height` lines. */
export function screenLines(screen: Screen, theme: Theme, width: number, height: number): string[] {
  const { list, detail } = screen;
  const only = list && screen.prefers === "list" ? list.pane : detail;
  const inner = Math.max(4, width - 2);
  const edge = (text: string): string => theme.fg("borderMuted", text);
  if (height < FRAMED_HEIGHT || width < inner + 2) {
    const last = screen.bottom(width).slice(0, Math.max(1, height - 3));
    const rows = filled(only, Math.max(4, width), Math.max(0, height - 1 - last.length));
    return paddedPane([edge(`╭${"─".repeat(inner)}╮`), ...rows, ...last].slice(-height), width);
  }
  const bar = edge("│");
  const bottom = screen.bottom(inner).slice(0, 3);
  const rows = height - 5 - bottom.length;
  const listWidth = list && width >= SPLIT_WIDTH ? Math.min(list.maxWidth, Math.floor(inner * 0.42)) : 0;
  const rule = (left: string, joint: string, right: string): string =>
    edge(left + "─".repeat(listWidth) + (listWidth > 0 ? joint : "─") + "─".repeat(inner - listWidth - 1) + right);
  const boxed = (lines: readonly string[]): string[] => lines.map((line) => bar + line + bar);
  function body(): string[] {
    if (list && listWidth > 0) {
      const right = filled(detail, inner - listWidth - 1, rows);
      return boxed(filled(list.pane, listWidth, rows).map((left, row) => left + bar + right[row]));
    }
    if (!list || rows < STACKED_HEIGHT) return boxed(filled(only, inner, rows));
    const above = Math.min(list.rows, Math.floor(rows * (screen.prefers === "list" ? 0.45 : 0.25)));
    return [
      ...boxed(filled(list.pane, inner, above)),
      rule("├", "─", "┤"),
      ...boxed(filled(detail, inner, rows - above - 1)),
    ];
  }
  const panes = body();
  return [
    rule("╭", "─", "╮"),
    ...boxed([padded(spread(` ${screen.title}`, `${screen.corner()} `, inner), inner)]),
    rule("├", "┬", "┤"),
    ...panes,
    rule("├", "┴", "┤"),
    ...boxed(paddedPane(bottom, inner)),
    rule("╰", "─", "╯"),
  ];
}
