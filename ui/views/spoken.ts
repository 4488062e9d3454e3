// Text that was written for the model, as a person should read it. It works on stored text, so history reads well too.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { lastLines, markdownLines, wrapped } from "./lines.ts";

/** Weft's own words, or with a `tag` somebody else's. */
export interface Part {
  tag?: string;
  text: string;
}

const QUOTE = /^<(report|partial_report|question|notes?|call|objective|user_messages|output|files)>\n(.*?)\n<\/\1>$/gms;
const CALL = /\b(?:weft_)?subagent \{"action":"(\w+)","threadId":"((?:[^"\\]|\\.)*)"([^}]*)\}/g;
const SHOWN_OUTPUT_LINES = 12;

export function partsOf(text: string): Part[] {
  const pieces = text.split(QUOTE);
  return pieces.flatMap((piece, index): Part[] => {
    if (index % 3 === 2) return [{ tag: pieces[index - 1], text: piece }];
    return index % 3 === 0 && piece.trim() ? [{ text: piece.replace(/^\n+|\n$/g, "") }] : [];
  });
}

/** Puts the command that does the same in the place of each tool call. */
const withCommands = (text: string): string =>
  text.replace(CALL, (_call, action: string, name: string, rest: string) => {
    const last = /"offset":(\d+)/.exec(rest)?.[1] ?? (rest.includes("force") ? "--force" : rest && "…");
    return `/subagents ${action} ${name.includes(" ") ? `"${name}"` : name} ${last}`.trimEnd();
  });

/** Why a call was refused, without the advice on how to call. */
export const causeOf = (refusal: string): string =>
  withCommands(refusal.split("\n\nReceived arguments:", 1)[0] ?? "")
    .replace(/,? as in \{.*\}/g, "")
    .split(/(?<=\.)(?= [A-Z])/)
    .filter(
      (sentence, index) => index === 0 || !/goal_update|system_prompt|\bThe action\b|as the task|"\w+":/.test(sentence),
    )
    .join("");

export function partLines({ tag, text }: Part, theme: Theme, width: number): readonly string[] {
  if (!tag) return wrapped(withCommands(text), width).map((line) => theme.fg("muted", line));
  if (!["output", "call", "files"].includes(tag)) return markdownLines(text, width, 2);
  return lastLines(text, SHOWN_OUTPUT_LINES).map((line) => `  ${theme.fg("toolOutput", line)}`);
}

export const spokenLines = (text: string, theme: Theme, width: number): string[] =>
  partsOf(text).flatMap((part) => partLines(part, theme, width));

/** The words alone, without tags or the mark that tells the model who speaks. */
export const unquoted = (text: string): string =>
  partsOf(text.replace(/^\[Weft[^\]\n]*\]\s*/, ""))
    .map((part) => part.text)
    .join("\n\n");

/** The user's own words in the message that opens a goal. */
export const objectiveIn = (message: string): string | undefined =>
  /^\[Weft goal \w+\][^\n]*\n<objective>\n(.*)\n<\/objective>\n/s.exec(message)?.[1];
