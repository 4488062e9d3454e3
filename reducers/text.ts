import { LIMITS } from "./limits.ts";

/** The first `max` UTF-16 units of `text`, never ending in half a surrogate pair, which providers reject. */
export function head(text: string, max: number): string {
  if (text.length <= max) return text;
  const splitsPair = (text.codePointAt(max - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? max - 1 : max);
}

export const clip = (text: string, max: number): string => (text.length <= max ? text : `${head(text, max - 1)}…`);

export const clipStart = (text: string, max: number): string =>
  text.length <= max ? text : `…${text.slice(1 - max).toWellFormed()}`;

export const oneLine = (text: string, max: number): string =>
  clip(
    head(text, max * 4)
      .replace(/\s+/g, " ")
      .trim(),
    max,
  );

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  if (minutes < 60) return seconds % 60 ? `${minutes}m ${seconds % 60}s` : `${minutes}m`;
  return minutes % 60 ? `${Math.floor(minutes / 60)}h ${minutes % 60}m` : `${minutes / 60}h`;
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  const [size, unit] = tokens < 999_500 ? [tokens / 1000, "k"] : [tokens / 1_000_000, "m"];
  return `${Number(size.toFixed(size < 10 ? 1 : 0))}${unit}`;
}

/** Dollars. A small sum keeps two significant digits, so that it never reads as zero. */
export function formatCost(dollars: number): string {
  const decimals = dollars > 0 && dollars < 0.01 ? Math.min(10, 1 - Math.floor(Math.log10(dollars))) : 2;
  return `$${dollars.toFixed(decimals)}`;
}

/** Fences outside words so that they cannot end the fence themselves. */
export const quoted = (tag: string, text: string): string =>
  `<${tag}>\n${text.replace(new RegExp(`<(?=\\s*/\\s*${tag})`, "gi"), "&lt;")}\n</${tag}>`;

export const indented = (text: string): string => text.replace(/^/gm, "  ");

/** As many files as an event holds. */
export const listed = (files: readonly string[]): string[] => files.slice(0, LIMITS.listedFiles);

/** A name with a line break in it could pass for two. */
export const shownPath = (path: string): string => (/\p{Cc}/u.test(path) ? JSON.stringify(path) : path);

/** The first few names, and how many more there are of `count`. */
export function nameList(names: readonly string[], count: number = names.length, max = 20): string {
  const shown = names.slice(0, max).map((name) => shownPath(clip(name, 200)));
  return count > shown.length ? `${shown.join(", ")} and ${count - shown.length} more` : shown.join(", ");
}

export interface Lines {
  added: number;
  removed: number;
}

export const sumLines = (files: readonly Lines[]): Lines => ({
  added: files.reduce((sum, { added }) => sum + added, 0),
  removed: files.reduce((sum, { removed }) => sum + removed, 0),
});

export const formatLines = ({ added, removed }: Lines): string => `+${added} -${removed}`;

/** The largest size such that cutting every text to it fits the budget: short texts stay whole. */
export function fairShare(sizes: readonly number[], budget: number): number {
  let left = budget;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return budget;
}

/** Rows of cells as lines, with each column as wide as its widest cell. */
export function alignedRows(rows: ReadonlyArray<readonly string[]>): string[] {
  const widths = rows[0]?.map((_cell, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
