import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { padded, plainLine, spread } from "./lines.ts";

export interface HeaderData {
  version: string;
  model: string;
  provider: string;
  folder: string;
  branch: string | undefined;
  tip: string;
}

const MAX_WIDTH = 52;

/** Keeps the end of a path, which says the most. */
export function shortPath(path: string, width: number): string {
  const parts = plainLine(path).split(/(?=[\\/])/);
  const start = parts.findIndex(
    (_part, index) => visibleWidth(parts.slice(index).join("")) + (index > 0 ? 1 : 0) <= width,
  );
  return start === 0 ? parts.join("") : `…${parts.slice(start).join("")}`;
}

export function headerLines(data: HeaderData, theme: Theme, width: number): string[] {
  const inner = Math.max(1, Math.min(width, MAX_WIDTH) - 4);
  const edge = (text: string): string => theme.fg("borderMuted", text);
  const field = (label: string, value: string): string => theme.fg("dim", label.padEnd(7)) + value;
  const model = `${theme.fg("text", plainLine(data.model))} ${theme.fg("dim", plainLine(data.provider))}`;
  // Not the spark: the first character from an emoji block costs pi-tui 10 ms, which start-up should not pay.
  const rows = [
    `${theme.fg("accent", "◆")} ${theme.bold(theme.fg("text", "Weft"))} ${theme.fg("dim", `v${data.version}`)}`,
    "",
    spread(field("model", model), theme.fg("accent", "/model"), inner),
    field("dir", theme.fg("muted", shortPath(data.folder, inner - 7))),
    ...(data.branch ? [field("branch", theme.fg("muted", plainLine(data.branch)))] : []),
    "",
    ...wrapTextWithAnsi(data.tip, inner).map((line) => theme.fg("dim", line)),
  ];
  const rule = "─".repeat(inner + 2);
  return [
    edge(`╭${rule}╮`),
    ...rows.map((row) => `${edge("│")} ${padded(row, inner)} ${edge("│")}`),
    edge(`╰${rule}╯`),
  ];
}
