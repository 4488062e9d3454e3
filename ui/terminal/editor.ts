import { CustomEditor } from "@earendil-works/pi-coding-agent";
import type { AutocompleteProvider } from "@earendil-works/pi-tui";
import { openCompletions } from "../../effects/pi/terminal.ts";
import { fit } from "../views/lines.ts";

/** The frame stands in the editor's own padding, so the cursor and the mouse need no adjusting. */
const FRAME_PADDING = 2;
const MIN_FRAMED_WIDTH = 12;

/** The command being typed before the cursor, unless it starts the prompt, where Pi completes it itself. */
function midPromptCommand(lines: readonly string[], line: number, column: number): string | undefined {
  const before = lines[line]?.slice(0, column) ?? "";
  return line === 0 && before.trimStart().startsWith("/") ? undefined : /(?:^|\s)\/([\w:.-]*)$/.exec(before)?.[1];
}

/** Offers commands, prompts and skills after a slash anywhere in the prompt. */
export function midPromptCompletion(pi: AutocompleteProvider): AutocompleteProvider {
  const offered = new WeakSet<object>();
  return {
    triggerCharacters: pi.triggerCharacters,
    shouldTriggerFileCompletion: (...place) => pi.shouldTriggerFileCompletion?.(...place) ?? true,
    async getSuggestions(lines, line, column, options) {
      const typed = midPromptCommand(lines, line, column);
      if (typed === undefined) return pi.getSuggestions(lines, line, column, options);
      const all =
        (await pi.getSuggestions([`/${typed}`], 0, typed.length + 1, { signal: options.signal }))?.items ?? [];
      // By prefix only, and not for a whole name: Enter after a path such as /tmp must still send the prompt.
      const items = all.filter(({ value }) => value.startsWith(typed) || value.startsWith(`skill:${typed}`));
      if (items.length === 0) return options.force ? pi.getSuggestions(lines, line, column, options) : null;
      for (const item of items) offered.add(item);
      // A prefix with its slash would make Enter submit the prompt.
      return items.some(({ value }) => value === typed) ? null : { items, prefix: typed };
    },
    applyCompletion(lines, line, column, item, prefix) {
      const typed = midPromptCommand(lines, line, column);
      if (typed === undefined || !offered.has(item)) return pi.applyCompletion(lines, line, column, item, prefix);
      const text = lines[line] ?? "";
      const before = `${text.slice(0, column - typed.length)}${item.value} `;
      return { lines: lines.with(line, before + text.slice(column)), cursorLine: line, cursorCol: before.length };
    },
  };
}

/** Pi's editor in a rounded frame. */
export class FramedEditor extends CustomEditor {
  #bottomBorder = "";

  override setPaddingX(padding: number): void {
    super.setPaddingX(padding + FRAME_PADDING);
  }

  override handleInput(data: string): void {
    const before = this.getText();
    super.handleInput(data);
    const { line, col } = this.getCursor();
    const typedOne = this.getText().length === before.length + 1;
    if (!typedOne || this.isShowingAutocomplete() || midPromptCommand(this.getLines(), line, col) === undefined) return;
    openCompletions(this);
  }

  override render(width: number): string[] {
    const lines = super.render(Math.max(width, MIN_FRAMED_WIDTH));
    const bottom = lines.lastIndexOf(this.#bottomBorder);
    const side = this.borderColor("│");
    const framed = lines.map((line, row) => (row > 0 && row < bottom ? side + line.slice(1, -1) + side : line));
    return width < MIN_FRAMED_WIDTH ? framed.map((line) => fit(line, width)) : framed;
  }

  protected override renderTopBorder(width: number, hiddenLines: number): string {
    return this.borderColor("╭") + super.renderTopBorder(width - 2, hiddenLines) + this.borderColor("╮");
  }

  protected override renderBottomBorder(width: number, hiddenLines: number): string {
    this.#bottomBorder =
      this.borderColor("╰") + super.renderBottomBorder(width - 2, hiddenLines) + this.borderColor("╯");
    return this.#bottomBorder;
  }
}
