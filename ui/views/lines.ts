import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { getMarkdownTheme } from "@earendil-works/pi-coding-agent";
import { type Component, Markdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { withoutControls } from "../../effects/os/text.ts";
import type { Lines } from "../../reducers/text.ts";
import { clip, oneLine, plural } from "../../reducers/text.ts";

/** More than this of one message is slow to lay out and of no use on a screen. */
const MAX_BLOCK_CHARS = 16_000;

/** Outside text as one harmless line. */
export const plainLine = (text: string, maxChars = 400): string =>
  oneLine(withoutControls(clip(text, maxChars * 4)), maxChars);

/** Outside text as harmless lines. */
export const plainBlock = (text: string): string =>
  withoutControls(clip(text, MAX_BLOCK_CHARS)).replaceAll("\t", "   ");

export const fit = (line: string, width: number): string =>
  visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(0, width), width > 1 ? "…" : "");

export function padded(line: string, width: number): string {
  const fitted = fit(line, width);
  return fitted + " ".repeat(Math.max(0, width - visibleWidth(fitted)));
}

/** `left` and `right` at the two ends of a line. The left gives way first. */
export function spread(left: string, right: string, width: number): string {
  const room = width - visibleWidth(right) - 1;
  return room < 8 ? fit(left, width) : `${padded(left, room)} ${right}`;
}

/** A component whose lines cannot be too wide: in regular mode, one such line crashes Pi. */
export const view = (render: (width: number) => readonly string[]): Component => ({
  render: (width) => render(width).map((line) => fit(line, width)),
  invalidate() {},
});

/** A view that is laid out again only when its width, the theme or one of `inputs` has changed. */
export function cachedView(
  render: (width: number) => readonly string[],
  inputs: () => readonly unknown[] = () => [],
): Component {
  const fresh = view(render);
  let last: { keys: readonly unknown[]; lines: readonly string[] } | undefined;
  return {
    render(width) {
      const keys = [width, ...inputs()];
      if (last?.keys.length !== keys.length || keys.some((key, index) => key !== last?.keys[index]))
        last = { keys, lines: fresh.render(width) };
      return last.lines;
    },
    invalidate() {
      last = undefined;
    },
  };
}

const SIGN_COLORS: Record<string, ThemeColor> = {
  "▸": "accent",
  "✓": "success",
  "✗": "error",
  "■": "warning",
  "?": "warning",
  "↻": "warning",
};

/** Colours the sign that a line of Weft's plain-text output starts with. */
export const signed = (theme: Theme, line: string, color: ThemeColor = "text"): string => {
  const [, before = "", sign = "", rest = line] = /^([\s\d:]*)([▸✓✗■?↻·]) (.*)$/.exec(line) ?? [];
  return (sign && `${theme.fg("dim", before)}${theme.fg(SIGN_COLORS[sign] ?? "dim", sign)} `) + theme.fg(color, rest);
};

/** Code, tables and rules mean nothing on one line. */
const NOT_PROSE = /^\s*```.*?(?:^\s*```|(?![\s\S]))|^[ \t]*(?:\|[^\n]*|[-=*_]{3,})$/gms;

/** The first prose of a Markdown text as one line, without its marks. */
export function gist(markdown: string): string {
  const start = clip(markdown, 2000);
  const prose = start.replace(NOT_PROSE, "").replace(/\*\*|`|^\s*(?:#+|[-*>]) /gm, "");
  return plainLine(prose, 240) || (start.trim() && "…");
}

/** The last lines of a command's output. A line that redraws itself counts as it stands. */
export function lastLines(output: string, count: number): string[] {
  const lines = output.trimEnd().split("\n").slice(-count);
  return output.trim() ? lines.map((line) => plainBlock(line.trimEnd().split("\r").at(-1) ?? "")) : [];
}

/** At most `max` lines, the last of which says how many are left out. */
export const firstLines = (lines: readonly string[], max: number, theme: Theme, indent = ""): readonly string[] =>
  lines.length <= max
    ? lines
    : [...lines.slice(0, max - 1), theme.fg("dim", `${indent}… ${plural(lines.length - max + 1, "more line")}`)];

/** Short parts side by side, on as few lines as they need. */
export function flowed(parts: readonly string[], separator: string, width: number): string[] {
  const lines: string[] = [];
  for (const part of parts.filter(Boolean)) {
    const joined = `${lines.at(-1)}${separator}${part}`;
    if (lines.length > 0 && visibleWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(part);
  }
  return lines;
}

export const wrapped = (text: string, width: number): string[] =>
  wrapTextWithAnsi(plainBlock(text), Math.max(2, width));

export const markdownLines = (text: string, width: number, paddingX = 0): readonly string[] =>
  new Markdown(plainBlock(text), paddingX, 0, getMarkdownTheme()).render(Math.max(width, 2 * paddingX + 2));

export const coloredCounts = ({ added, removed }: Lines, theme: Theme): string =>
  `${theme.fg("toolDiffAdded", `+${added}`)} ${theme.fg("toolDiffRemoved", `-${removed}`)}`;

/** A moment as the clock showed it, with the day unless that is today. */
export function timeOf(at: number): string {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toDateString().slice(4, 10)} `;
  return day + date.toTimeString().slice(0, 5);
}

/** How many rows a key scrolls a window of `height` by. */
export function scrollOf(key: string, height: number): number {
  const page = Math.max(1, height - 1);
  const moves = { up: -1, down: 1, pageUp: -page, pageDown: page, space: page, home: -Infinity, end: Infinity };
  return Object.hasOwn(moves, key) ? moves[key as keyof typeof moves] : 0;
}
