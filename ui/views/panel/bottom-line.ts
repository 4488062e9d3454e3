import type { Theme } from "@earendil-works/pi-coding-agent";
import { Input, parseKey, visibleWidth } from "@earendil-works/pi-tui";
import { clip, clipStart } from "../../../reducers/text.ts";
import { wrapped } from "../lines.ts";
import { hintLine } from "./frame.ts";

/** With an input it wants text, and without one a yes. */
interface Question {
  label: string;
  input?: Input;
  answer(text: string | undefined): void;
}

/** Pi's input has one line, and would glue pasted lines together. */
const LINE_BREAK = "␤";
const PASTE_START = "\x1b[200~";

/** The panel's last line: a question, the answer to the last action, or else the keys. */
export class BottomLine {
  readonly #theme: Theme;
  #question: Question | undefined;
  #notice: { ok: boolean; message: string } | undefined;

  constructor(theme: Theme) {
    this.#theme = theme;
  }

  get isAsking(): boolean {
    return this.#question !== undefined;
  }

  get hasDraft(): boolean {
    return this.#question?.input !== undefined;
  }

  /** Yields `undefined` if the user cancels. */
  askText(label: string, draft = ""): Promise<string | undefined> {
    return new Promise((answer) => {
      this.#question = { label, answer, input: new Input({ prompt: "" }) };
      if (draft) this.handleInput(`${PASTE_START}${draft}\x1b[201~`);
    });
  }

  /** Only `y` is a yes. */
  askYes(label: string): Promise<boolean> {
    return new Promise((resolve) => {
      this.#question = { label: `${label} y/n`, answer: (text) => resolve(text !== undefined) };
    });
  }

  tell(notice: { ok: boolean; message: string }): void {
    this.#notice = notice;
  }

  /** Whether it has taken the key. If it `isOverDiff`, keys that move through that leave a question open. */
  handleInput(data: string, isOverDiff = false): boolean {
    const key = parseKey(data);
    const { input } = this.#question ?? {};
    this.#notice = undefined;
    if (!this.#question) return false;
    const isYes = input ? key === "enter" : key === "y" || key === "shift+y" || key === "Y";
    // Any other letter is a no, so that no stray word with a y in it is a yes.
    const isNo = !input && !isYes && (!isOverDiff || !key || /^(shift\+)?.$/.test(key));
    if (key === "escape" || key === "ctrl+c" || isNo) this.#answer(undefined);
    else if (isYes) this.#answer(input?.getValue().replaceAll(LINE_BREAK, "\n").trim() ?? "");
    else if (key === "shift+enter") input?.handleInput(LINE_BREAK);
    else if (data.startsWith(PASTE_START)) input?.handleInput(data.replace(/\r\n?|\n/g, LINE_BREAK));
    else input?.handleInput(data);
    return input !== undefined || !this.#question;
  }

  lines(hints: readonly string[], width: number, isFocused: boolean): string[] {
    const theme = this.#theme;
    const { label, input } = this.#question ?? {};
    const notice = this.#notice
      ? wrapped(clip(this.#notice.message, 600), width - 2).map(
          (line) => ` ${theme.fg(this.#notice?.ok ? "muted" : "error", line)}`,
        )
      : [];
    if (label === undefined) return notice.length > 0 ? notice : [hintLine(hints, theme, width)];
    const asked = ` ${theme.bold(theme.fg("accent", width < label.length + 6 ? clipStart(label, Math.max(6, width >> 1)) : label))}`;
    const room = Math.max(4, width - visibleWidth(asked) - 1);
    if (!input) return [`${asked} ${hints.length > 0 ? hintLine(hints, theme, room) : ""}`];
    input.focused = isFocused;
    return [asked + input.render(room)[0], ...notice];
  }

  #answer(text: string | undefined): void {
    const question = this.#question;
    this.#question = undefined;
    question?.answer(text);
  }
}
