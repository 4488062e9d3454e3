import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, parseKey, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { withoutControls } from "../../effects/os/text.ts";
import { fit, plainLine, scrollOf } from "./lines.ts";

/** Its own frame, and the widget and footer around it. */
const OTHER_ROWS = 9;

/** A yes-or-no question about a text that scrolls, with the choices always in view. */
export class LongConfirm implements Component {
  readonly capturesViewportInput = true;
  readonly #title: string;
  readonly #message: string;
  readonly #theme: Theme;
  readonly #height: () => number;
  readonly #close: (agreed: boolean) => void;
  #wrapped: { width: number; lines: string[] } | undefined;
  #top = 0;

  constructor(
    title: string,
    message: string,
    theme: Theme,
    terminalRows: () => number,
    close: (agreed: boolean) => void,
  ) {
    this.#title = plainLine(title);
    this.#message = withoutControls(message).replaceAll("\t", "   ");
    this.#theme = theme;
    this.#height = () => Math.max(1, terminalRows() - OTHER_ROWS);
    this.#close = close;
  }

  invalidate(): void {
    this.#wrapped = undefined;
  }

  handleInput(data: string): void {
    const key = parseKey(data) ?? "";
    const page = this.#height();
    if (["y", "n", "escape", "ctrl+c"].includes(key)) this.#close(key === "y");
    this.#top = Math.max(
      0,
      Math.min(this.#top + scrollOf(key === "enter" ? "space" : key, page), (this.#wrapped?.lines.length ?? 0) - page),
    );
  }

  render(width: number): string[] {
    const theme = this.#theme;
    const colored = (line: string): string =>
      theme.fg(line[0] === "+" ? "toolDiffAdded" : line[0] === "-" ? "toolDiffRemoved" : "text", line);
    if (this.#wrapped?.width !== width) {
      this.#wrapped = {
        width,
        lines: this.#message.split("\n").flatMap((line) => wrapTextWithAnsi(colored(line), Math.max(2, width - 2))),
      };
    }
    const { lines } = this.#wrapped;
    const shown = lines.slice(this.#top, this.#top + this.#height());
    const place = `↑↓ scroll · lines ${this.#top + 1}-${this.#top + shown.length} of ${lines.length}`;
    return [
      theme.fg("borderMuted", "─".repeat(width)),
      ` ${theme.bold(theme.fg("accent", this.#title))}`,
      ...shown.map((line) => ` ${line}`),
      ` ${theme.fg("accent", "y yes · n no")} ${theme.fg("dim", `· ${place}`)}`,
    ].map((line) => fit(line, width));
  }
}
