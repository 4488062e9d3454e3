import { contentText, type Usage as PiUsage, type ToolResultMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { objectiveId } from "../../machines/outbox.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { FORMAT_VERSION, readEntry } from "../../reducers/entry.ts";
import type { Fact, LogEntry } from "../../reducers/fact.ts";
import { ENTRY_TYPE, KICKOFF, QUESTION_TOOL, type Receipt, USAGE_KIND } from "./names.ts";
import { usageOf } from "./usage.ts";

/** The `note` of a thread's usage entry. */
export const usageNote = (threadId: string, goalId: string | undefined): string =>
  goalId ? `${threadId} ${goalId}` : threadId;

function spent(usage: PiUsage | undefined, note?: string): Fact[] {
  if (!usage) return [];
  const [threadId, goalId] = note?.split(" ") ?? [];
  return [{ kind: "spent", usage: usageOf(usage), outputTokens: usage.output || 0, threadId, goalId }];
}

export const receiptFor = (messages: ReadonlyArray<{ id: string }>): Partial<Receipt> =>
  messages.length > 0 ? { weftDelivered: messages.map(({ id }) => id), weftFormat: FORMAT_VERSION } : {};

function delivered(details: unknown): Fact[] {
  const { weftDelivered: ids, weftFormat }: Partial<Receipt> = Object(details);
  return Array.isArray(ids) ? [{ kind: "delivered", ids: ids.map(String), bySlot: weftFormat === undefined }] : [];
}

function answerIn({ toolName, details }: ToolResultMessage): Fact[] {
  const { status, question, answer } = Object(details);
  if (!toolName.endsWith(QUESTION_TOOL) || status !== "answered" || typeof answer !== "string") return [];
  return [{ kind: "said", text: question ? `${answer} (asked: ${question})` : answer }];
}

function factsOf(entry: SessionEntry): Fact[] {
  switch (entry.type) {
    case "custom":
      return entry.customType === ENTRY_TYPE ? [readEntry(entry.data)] : [];
    case "custom_message":
      return delivered(entry.details);
    case "usage":
      return spent(entry.usage, entry.kind === USAGE_KIND ? entry.note : undefined);
    case "compaction":
      return [...spent(entry.usage), { kind: "compacted" }];
    case "message": {
      const { message } = entry;
      if (message.role === "assistant") return spent(message.usage);
      if (message.role === "toolResult")
        return [...spent(message.usage), ...delivered(message.details), ...answerIn(message)];
      if (message.role !== "user") return [];
      const text = contentText(message.content);
      // A goal starts with a user message, which has no details to hold a receipt.
      const goalId = KICKOFF.exec(text)?.[1];
      return [goalId ? { kind: "delivered", ids: [objectiveId(goalId)] } : { kind: "said", text }];
    }
    default:
      return [];
  }
}

export const toLogEntry = (entry: SessionEntry): LogEntry => ({
  id: entry.id,
  parentId: entry.parentId,
  facts: factsOf(entry),
});

export const eventsOf = (entry: SessionEntry): WeftEvent[] =>
  factsOf(entry).flatMap((fact) => (fact.kind === "events" ? fact.events : []));

export const logs = (entry: SessionEntry, ...types: Array<WeftEvent["type"]>): boolean =>
  eventsOf(entry).some(({ type }) => types.includes(type));

/** Entries that opening a session may add; they are no sign that the branch was working. */
const PASSIVE = new Set<SessionEntry["type"]>([
  "model_change",
  "thinking_level_change",
  "session_info",
  "label",
  "branch_summary",
]);

/** When the branch last did something. */
export const lastActiveAt = (branch: readonly SessionEntry[]): number =>
  Date.parse(branch.findLast((entry) => !PASSIVE.has(entry.type))?.timestamp ?? "") || 0;
