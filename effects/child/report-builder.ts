import { type AssistantMessage, contentText } from "@earendil-works/pi-ai";
import { LIMITS } from "../../reducers/limits.ts";
import { head } from "../../reducers/text.ts";

export const NOTE_PREFIX = "PROGRESS:";
const NOTE_LINE = new RegExp(`^\\W*${NOTE_PREFIX}(.*)$`, "m");

/** Below this, a last message is taken for a closing line if a much longer one came before it. */
const CLOSING_LINE_CHARS = 300;
const FINDING_CHARS = 200;
const KEPT_ASIDES = 3;
const POINTS_BACK = /\b(above|earlier|previous(ly)?|as (I )?(said|noted|described))\b/i;

const joined = (first: string, second: string): string => (first && second ? `${first}\n\n${second}` : first || second);

const bounded = (text: string): string =>
  text.length > LIMITS.reportChars ? `${head(text, LIMITS.reportChars)}\n[Cut. The transcript has the rest.]` : text;

/** Works out a child's report from its messages, in bounded memory. */
export class ReportBuilder {
  /** Whether a progress note has been asked for. From then on, such a line is no part of the report. */
  expectsNotes = false;
  /** The text of the last message, which may be empty. */
  final = "";
  /** A reviewer's verdict. */
  approved: boolean | undefined;
  /** Every answer that it ended a turn with. A late message from the parent can draw a second. */
  #answers = "";
  /** The longest things that it said beside a call, in their order. */
  #asides: string[] = [];
  #latestAside = "";

  /** Takes in a finished message, and returns the progress note in it, if any. */
  add(message: AssistantMessage): string | undefined {
    const text = bounded(contentText(message.content).trim());
    const note = this.expectsNotes ? NOTE_LINE.exec(text)?.[1]?.trim() : undefined;
    this.final = note === undefined ? text : text.replace(NOTE_LINE, "").trim();
    if (!this.final) return note;
    const isAnswer = message.stopReason === "stop";
    if (isAnswer) this.#answers = bounded(joined(this.#answers, this.final));
    else {
      const all = [...this.#asides, this.final];
      const longest = all.toSorted((a, b) => b.length - a.length).slice(0, KEPT_ASIDES);
      this.#asides = [...new Set(all)].filter((aside) => longest.includes(aside));
    }
    this.#latestAside = isAnswer ? "" : this.final;
    return note;
  }

  conclude(approved: boolean, reasons: string): void {
    this.approved = approved;
    this.#answers = bounded(joined(this.#answers, reasons));
  }

  get report(): string {
    const ending = joined(this.#answers, this.#latestAside);
    if (ending.length >= CLOSING_LINE_CHARS) return ending;
    const least = POINTS_BACK.test(ending) ? 0 : Math.max(FINDING_CHARS, 2 * ending.length);
    const findings = this.#asides.filter((aside) => aside.length > least && aside !== this.#latestAside);
    return bounded([...findings, ending].reduce(joined));
  }
}
