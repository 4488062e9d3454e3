import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import { withoutControls } from "../../effects/os/text.ts";
import { clip, oneLine } from "../../reducers/text.ts";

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

/** The start of a Markdown text as one line, without its marks. */
export const gist = (markdown: string): string => plainLine(clip(markdown, 960).replace(/\*\*|`|^#+ /gm, ""), 240);
