import { stripVTControlCharacters } from "node:util";

/** Control characters other than tab and newline. */
const CONTROL = /[^\P{Cc}\t\n]/gu;

/** Keeps text from users, models and files from steering the terminal. */
export const withoutControls = (text: string): string => stripVTControlCharacters(text).replace(CONTROL, "");

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
