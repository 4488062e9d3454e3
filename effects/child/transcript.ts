import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import {
  type FileEntry,
  parseSessionEntries,
  type SessionEntry,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import type { Launch } from "./protocol.ts";

/** In the `details` of a child's entry: the parent's messages that it holds. */
export interface SteerMark {
  steerIds?: string[];
  /** It asks for a progress note. */
  asksForNote?: true;
}

const ATTEMPT_ENTRY = "weft-attempt";

function steerIdsOf(entry: FileEntry): string[] {
  const result = entry.type === "message" && entry.message.role === "toolResult" ? entry.message : undefined;
  const details = entry.type === "custom_message" ? entry.details : result?.details;
  return (details as SteerMark | undefined)?.steerIds ?? [];
}

/** The earlier attempt's file, up to the first message that another branch sent. */
function earlierLines({ transcripts, steerIds }: NonNullable<Launch["earlier"]>): string {
  const transcript = transcripts.findLast(existsSync);
  if (!transcript) return "";
  const entries = parseSessionEntries(readFileSync(transcript, "utf8"));
  const foreign = entries.findIndex((entry) => steerIdsOf(entry).some((id) => !steerIds.includes(id)));
  return entries
    .slice(0, foreign < 0 ? undefined : foreign)
    .map((entry) => `${JSON.stringify(entry)}\n`)
    .join("");
}

interface OpenTranscript {
  manager: SessionManager;
  /** What earlier launches of this attempt have said and heard. */
  soFar: SessionEntry[];
  readSteerIds: string[];
}

/** Opens this attempt's file. */
export function openTranscript(launch: Launch): OpenTranscript {
  const { transcript, earlier, inherited = [], cwd } = launch;
  const isNew = !existsSync(transcript);
  const lines = isNew && earlier ? earlierLines(earlier) : "";
  if (isNew) mkdirSync(dirname(transcript), { recursive: true, mode: 0o700 });
  // Otherwise Pi creates the file, in one go, when the task is added.
  if (lines) writeFileSync(transcript, lines, { mode: 0o600 });
  const manager = SessionManager.open(transcript, undefined, cwd);
  if (isNew && !lines) for (const message of inherited) manager.appendMessage(message);
  if (isNew) manager.appendCustomEntry(ATTEMPT_ENTRY);
  const entries = manager.getEntries();
  const start = entries.findLastIndex((entry) => entry.type === "custom" && entry.customType === ATTEMPT_ENTRY);
  return { manager, soFar: entries.slice(start + 1), readSteerIds: entries.flatMap(steerIdsOf) };
}
