import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { contentText } from "@earendil-works/pi-ai";
import {
  type FileEntry,
  parseSessionEntries,
  type SessionEntry,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { LIMITS } from "../../reducers/limits.ts";
import { clipStart, quoted } from "../../reducers/text.ts";
import type { Launch } from "./protocol.ts";

/** In the `details` of a child's entry: the parent's messages that it holds. */
export interface SteerMark {
  steerIds?: string[];
  /** It asks for a progress note. */
  asksForNote?: true;
}

const ATTEMPT_ENTRY = "weft-attempt";
export const GO_ON = "[Automatic] You were cut off. Carry on with your task.";

const isAttempt = (entry: SessionEntry): boolean => entry.type === "custom" && entry.customType === ATTEMPT_ENTRY;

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
  const start = entries.findLastIndex(isAttempt);
  return { manager, soFar: entries.slice(start + 1), readSteerIds: entries.flatMap(steerIdsOf) };
}

/** The child's tasks and the parent's messages that its latest compaction has summarised, word for word. */
export function pinnedText(branch: readonly SessionEntry[]): string | undefined {
  const compaction = branch.findLast((entry) => entry.type === "compaction");
  if (!compaction) return undefined;
  const end = branch.findIndex(({ id }) => id === compaction.firstKeptEntryId || id === compaction.id);
  const said = branch.slice(branch.findIndex(isAttempt) + 1, end).flatMap((entry) => {
    if (entry.type === "custom_message") return steerIdsOf(entry).length > 0 ? [contentText(entry.content)] : [];
    const message = entry.type === "message" ? entry.message : undefined;
    const isSaid = message?.role === "user" || (message?.role === "toolResult" && steerIdsOf(entry).length > 0);
    return isSaid ? [contentText(message.content)] : [];
  });
  const [task, ...later] = said.filter((text) => text !== GO_ON);
  if (task === undefined) return undefined;
  const rest =
    later.length > 0
      ? `\nWhat the parent has added, oldest first:\n${quoted("messages", clipStart(later.join("\n\n"), LIMITS.pinnedChars))}`
      : "";
  return `[Automatic] The conversation was compacted. Your task stands:\n${quoted("task", task)}${rest}`;
}
