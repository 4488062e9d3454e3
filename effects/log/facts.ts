import type { Usage as PiUsage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { briefId } from "../../machines/state.ts";
import { readEntry } from "../../reducers/entry.ts";
import type { Fact, LogEntry } from "../../reducers/fact.ts";
import type { Usage } from "../../reducers/usage.ts";
import { ENTRY_TYPE, KICKOFF, type Receipt, USAGE_KIND } from "./names.ts";

/** The `note` of a thread's usage entry. */
export const usageNote = (threadId: string, goalId: string | undefined): string =>
  goalId ? `${threadId} ${goalId}` : threadId;

export const usageOf = (usage: PiUsage): Usage => ({
  tokens: usage.input + usage.output + usage.cacheWrite || 0,
  cost: usage.cost?.total || 0,
});

function spent(usage: PiUsage | undefined, note?: string): Fact[] {
  if (!usage) return [];
  const [threadId, goalId] = note?.split(" ") ?? [];
  return [{ kind: "spent", usage: usageOf(usage), threadId, goalId }];
}

function delivered(details: unknown): Fact[] {
  const letterIds = (details as Partial<Receipt> | null | undefined)?.weftDelivered;
  return Array.isArray(letterIds) ? [{ kind: "delivered", letterIds }] : [];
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
      if (message.role === "toolResult") return [...spent(message.usage), ...delivered(message.details)];
      // A goal starts with a user message, which has no details to hold a receipt.
      const first = message.role === "user" && Array.isArray(message.content) ? message.content[0] : undefined;
      const goalId = first?.type === "text" ? KICKOFF.exec(first.text)?.[1] : undefined;
      return goalId ? [{ kind: "delivered", letterIds: [briefId(goalId)] }] : [];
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
