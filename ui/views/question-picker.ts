import type { Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Focusable,
  fuzzyFilter,
  getKeybindings,
  Input,
  matchesKey,
  type TuiMouseEvent,
  type TuiMouseEventResult,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { fit, markdownLines, plainBlock, plainLine } from "./lines.ts";

export interface Question {
  question: string;
  options: Array<{ label: string; description?: string; preview?: string }>;
}

export type Choice = { status: "answered"; answer: string; custom: boolean } | { status: "cancelled" };

type Option = Question["options"][number];

const limited = (lines: readonly string[], max: number): readonly string[] =>
  lines.length <= max ? lines : [...lines.slice(0, Math.max(0, max - 1)), " …"].slice(0, Math.max(0, max));

/** A question with its options. Typing filters them; the last row, or Tab, leads to an answer of one's own. */
export class QuestionPicker implements Component, Focusable {
  focused = false;
  readonly capturesViewportInput = true;
  readonly #question: Question;
  readonly #history: string[];
  readonly #theme: Theme;
  readonly #terminalRows: () => number;
  readonly #close: (choice: Choice) => void;
  readonly #input = new Input({ prompt: "" });
  #selected = 0;
  #isWriting = false;
  #stepsBack = 0;
  #preview = { top: 0, rows: 0, total: 0 };

  constructor(
    question: Question,
    history: string[],
    theme: Theme,
    terminalRows: () => number,
    close: (choice: Choice) => void,
  ) {
    this.#question = question;
    this.#history = history;
    this.#theme = theme;
    this.#terminalRows = terminalRows;
    this.#close = close;
  }

  invalidate(): void {}

  handleInput(data: string): void {
    const keys = getKeybindings();
    const step = keys.matches(data, "tui.select.up") ? -1 : keys.matches(data, "tui.select.down") ? 1 : 0;
    const rows = this.#matches().length + 1;
    if (keys.matches(data, "tui.select.cancel")) this.#back();
    else if (keys.matches(data, "tui.select.confirm")) this.#confirm();
    else if (matchesKey(data, "tab")) this.#isWriting = !this.#isWriting;
    else if (step && this.#isWriting) this.#recall(-step);
    else if (step) this.#select((this.#selected + step + rows) % rows);
    else if (matchesKey(data, "pageUp")) this.#scroll(-this.#preview.rows);
    else if (matchesKey(data, "pageDown")) this.#scroll(this.#preview.rows);
    else {
      this.#input.handleInput(data);
      this.#select(0);
    }
  }

  handleMouse({ wheelDelta }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (wheelDelta) this.#scroll(wheelDelta);
    return wheelDelta ? { handled: true, render: true } : undefined;
  }

  render(width: number): string[] {
    const theme = this.#theme;
    // The conversation above stays in view, since the answer may depend on it.
    const height = Math.max(5, Math.floor(this.#terminalRows() * 0.7), Math.min(this.#terminalRows() - 5, 22));
    const rule = theme.fg("borderMuted", "─".repeat(width));
    const asked = wrapTextWithAnsi(plainBlock(this.#question.question), Math.max(2, width - 2)).map(
      (line) => ` ${theme.bold(line)}`,
    );
    const title = limited(asked, Math.max(1, Math.floor(height / 3)));
    const label = this.#isWriting ? " Your answer: " : " Filter: ";
    this.#input.focused = this.focused;
    const input =
      theme.fg(this.#isWriting ? "accent" : "dim", label) + this.#input.render(Math.max(4, width - label.length))[0];
    const hint = this.#isWriting
      ? " enter send · ↑↓ earlier answers · esc back"
      : " ↑↓ move · enter choose · tab own answer · esc cancel";
    const body = this.#isWriting ? [] : this.#optionLines(width, Math.max(1, height - title.length - 3));
    return [rule, ...title, ...body, input, theme.fg("dim", hint)].map((line) => fit(line, width));
  }

  #select(index: number): void {
    this.#selected = index;
    this.#preview.top = 0;
  }

  #scroll(by: number): void {
    const { top, rows, total } = this.#preview;
    this.#preview.top = Math.max(0, Math.min(top + by, total - rows));
  }

  #matches(): Option[] {
    const { options } = this.#question;
    const filter = this.#input.getValue().trim();
    const numbered = /^\d$/.test(filter) ? options[Number(filter) - 1] : undefined;
    const found = fuzzyFilter(options, filter, ({ label, description = "" }) => plainLine(`${label} ${description}`));
    return numbered ? [numbered, ...found.filter((option) => option !== numbered)] : found;
  }

  #optionLines(width: number, height: number): readonly string[] {
    const theme = this.#theme;
    const matches = this.#matches();
    const rows = [...matches, undefined].map((option, index) => {
      const label = option
        ? `${this.#question.options.indexOf(option) + 1}. ${plainLine(option.label)}`
        : "Type my own answer";
      const description = theme.fg("dim", plainLine(option?.description ?? ""));
      return index === this.#selected
        ? ` ${theme.fg("accent", `› ${label}`)}  ${description}`
        : `   ${theme.fg(option ? "text" : "muted", label)}  ${description}`;
    });
    const preview = matches[this.#selected]?.preview;
    const lines = preview ? markdownLines(preview, width - 5) : [];
    // A long list gives way to the preview, and scrolls.
    const listed = Math.min(height, Math.max(3, height - Math.min(lines.length + 1, Math.ceil(height * 0.6))));
    const list = rows.slice(Math.max(0, this.#selected - listed + 1)).slice(0, listed);
    const room = height - list.length - 1;
    if (room < 1 || lines.length === 0) return list;
    this.#preview = { top: this.#preview.top, rows: room, total: lines.length };
    this.#scroll(0);
    const { top } = this.#preview;
    const shown = lines.slice(top, top + room).map((line) => `   ${theme.fg("borderMuted", "│")} ${line}`);
    const place = `   pgup/pgdn scroll · lines ${top + 1}-${top + shown.length} of ${lines.length}`;
    return [...list, ...shown, lines.length > room ? theme.fg("dim", place) : ""];
  }

  #back(): void {
    if (!this.#isWriting && this.#input.getValue() === "") this.#close({ status: "cancelled" });
    this.#isWriting = false;
    this.#input.setValue("");
  }

  #confirm(): void {
    const option = this.#isWriting ? undefined : this.#matches()[this.#selected];
    const answer = this.#input.getValue().trim();
    if (option) this.#close({ status: "answered", answer: option.label, custom: false });
    else if (!this.#isWriting || !answer) this.#isWriting = true;
    else {
      this.#history.push(answer);
      this.#close({ status: "answered", answer, custom: true });
    }
  }

  #recall(steps: number): void {
    const stepsBack = Math.max(0, Math.min(this.#history.length, this.#stepsBack + steps));
    if (stepsBack === this.#stepsBack) return;
    this.#stepsBack = stepsBack;
    this.#input.setValue("");
    // As a paste, which leaves the cursor at the end.
    if (stepsBack > 0) this.#input.handleInput(`\x1b[200~${this.#history.at(-stepsBack)}\x1b[201~`);
  }
}
