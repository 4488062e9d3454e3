import { type AssistantMessage, contentText } from "@earendil-works/pi-ai";
import { LIMITS } from "../../reducers/limits.ts";
import { head } from "../../reducers/text.ts";

export const NOTE_PREFIX = "PROGRESS:";
const NOTE_LINE = new RegExp(`^\\W*${NOTE_PREFIX}(.*)$`, "m");

/** Below this, a last message is taken for a closing line if a much longer one came before it. */
const CLOSING_LINE_CHARS = 300;

/** Works out a child's report from its messages, in bounded memory. */
export class ChildWords {
  #longest = "";
  #latest = "";
  /** The text of the last message, which may be empty. */
  final = "";

  /** Takes in a finished message. If a note was asked for, returns it and keeps it out of the report. */
  add(message: AssistantMessage, expectsNote: boolean): string | undefined {
    const whole = contentText(message.content).trim();
    const kept =
      whole.length > LIMITS.reportChars
        ? `${head(whole, LIMITS.reportChars)}\n[Cut. The transcript has the rest.]`
        : whole;
    const note = expectsNote ? NOTE_LINE.exec(kept)?.[1]?.trim() : undefined;
    this.final = note === undefined ? kept : kept.replace(NOTE_LINE, "").trim();
    if (this.final) this.#latest = this.final;
    if (this.final.length > this.#longest.length) this.#longest = this.final;
    return note;
  }

  get report(): string {
    const isClosingLine = this.#latest.length < CLOSING_LINE_CHARS && this.#longest.length > 2 * CLOSING_LINE_CHARS;
    return isClosingLine ? `${this.#longest}\n\n${this.#latest}` : this.#latest;
  }
}
