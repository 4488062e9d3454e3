import { renderDiff, type Theme } from "@earendil-works/pi-coding-agent";
import { plural, sumLines } from "../../../reducers/text.ts";
import { coloredCounts, padded, plainLine, scrollOf } from "../lines.ts";
import { fileLine } from "./details.ts";
import type { Diff, DiffRow } from "./diff-rows.ts";
import type { Screen } from "./frame.ts";
import { listRow, windowStart } from "./frame.ts";

const SIDEWAYS_COLUMNS = 20;
const KEPT_LINES = 2000;

/** A reviewer must see that such characters are there, so they are shown and not dropped. */
const visible = (text: string): string =>
  text
    .replace(/\r$/, "")
    .replaceAll("\t", "   ")
    .replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, "�");

/** A diff of any length, with its files beside it. Only the lines in view are ever laid out. */
export class DiffView {
  readonly #title: string;
  readonly #diff: Diff;
  readonly #theme: Theme;
  readonly #corner: string;
  readonly #listWidth: number;
  readonly #digits: number;
  readonly #lines = new Map<number, string>();
  #top = 0;
  #left = 0;
  #width = 0;
  #height = 1;

  constructor(title: string, diff: Diff, theme: Theme) {
    this.#title = plainLine(title);
    this.#diff = diff;
    this.#theme = theme;
    this.#corner = `${theme.fg("muted", plural(diff.files.length, "file"))} ${coloredCounts(sumLines(diff.files), theme)}`;
    this.#listWidth = Math.min(48, 16 + diff.files.reduce((most, { path }) => Math.max(most, path.length), 0));
    this.#digits = String(diff.rows.reduce((most, { number }) => Math.max(most, number), 0)).length;
  }

  get hints(): string[] {
    const files = this.#diff.files.length > 1 ? ["tab next file"] : [];
    return ["↑↓ scroll", ...files, "space page", "←→ sideways"];
  }

  invalidate(): void {
    this.#lines.clear();
  }

  scroll(rows: number): void {
    // A jump to one of the last files may have gone further.
    this.#top = Math.max(0, Math.min(this.#top + rows, Math.max(this.#diff.rows.length - this.#height, this.#top)));
  }

  handleKey(key: string): void {
    const { starts, rows } = this.#diff;
    const file = rows[this.#top]?.file ?? 0;
    if (key === "tab") this.#top = starts[file + 1] ?? 0;
    else if (key === "shift+tab") this.#top = starts.findLast((start) => start < this.#top) ?? 0;
    else if (key === "left" || key === "right") {
      this.#left = Math.max(0, this.#left + (key === "left" ? -SIDEWAYS_COLUMNS : SIDEWAYS_COLUMNS));
      this.invalidate();
    } else this.scroll(scrollOf(key, this.#height));
  }

  screen(bottom: Screen["bottom"]): Screen {
    const { files } = this.#diff;
    const list = {
      pane: (width: number, height: number) => this.#files(width, height),
      rows: files.length,
      maxWidth: this.#listWidth,
    };
    return {
      title: this.#theme.bold(this.#theme.fg("accent", this.#title)),
      corner: () => {
        const place = Math.min(100, Math.floor((100 * (this.#top + this.#height)) / this.#diff.rows.length));
        return `${this.#corner}  ${this.#theme.fg("dim", `${place}%`)}`;
      },
      list: files.length > 1 ? list : undefined,
      detail: (width, height) => this.#patch(width, height),
      prefers: "detail",
      bottom,
    };
  }

  #files(width: number, height: number): string[] {
    const { files, rows } = this.#diff;
    const current = rows[this.#top]?.file ?? 0;
    const first = windowStart(current, files.length, height);
    // Kept beside the patch's lines, below zero.
    const keyOf = (index: number): number => -2 * index - (index === current ? 1 : 2);
    return files
      .slice(first, first + height)
      .map((file, row) =>
        this.#kept(keyOf(first + row), () =>
          listRow(fileLine(file, this.#theme, width - 2), first + row === current, this.#theme, width),
        ),
      );
  }

  #patch(width: number, height: number): string[] {
    this.#height = height;
    return this.#diff.rows
      .slice(this.#top, this.#top + height)
      .map((row, offset) =>
        this.#kept(this.#top + offset, () => padded(` ${this.#layOut(row, this.#top + offset, width - 2)}`, width)),
      );
  }

  /** Call before each frame. */
  resize(width: number): void {
    if (width !== this.#width || this.#lines.size > KEPT_LINES) this.invalidate();
    this.#width = width;
  }

  #kept(key: number, layOut: () => string): string {
    const line = this.#lines.get(key) ?? layOut();
    this.#lines.set(key, line);
    return line;
  }

  #layOut(row: DiffRow, index: number, width: number): string {
    const { files, rows } = this.#diff;
    const file = files[row.file];
    if (row.kind === "file" && file) return this.#theme.bold(fileLine(file, this.#theme, width));
    if (row.kind === "note") return this.#theme.fg("dim", `${" ".repeat(this.#digits + 2)}${row.text}`);
    // Pi marks the changed words where one line has replaced one, and needs both for that.
    const first = row.kind === "+" ? index - 1 : index;
    const [above, removed, added, below] = [-1, 0, 1, 2].map((step) => rows[first + step]?.kind);
    const isPair = removed === "-" && added === "+" && above !== "-" && below !== "+";
    const lines = (isPair ? rows.slice(first, first + 2) : [row]).map(({ kind, number, text }) => {
      const part = visible(text.slice(0, this.#left + width))
        .slice(this.#left)
        .toWellFormed();
      return `${kind}${String(number).padStart(this.#digits)} ${part}`;
    });
    return renderDiff(lines.join("\n")).split("\n")[isPair ? index - first : 0] ?? "";
  }
}
