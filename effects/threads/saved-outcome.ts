import { readFileSync } from "node:fs";
import { type SavedOutcome, savedOutcomeFile } from "../child/protocol.ts";

/** Absent until the host has written all of it. */
export function readSavedOutcome(transcript: string): SavedOutcome | undefined {
  try {
    return JSON.parse(readFileSync(savedOutcomeFile(transcript), "utf8")) as SavedOutcome;
  } catch {
    return undefined;
  }
}
