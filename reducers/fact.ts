import type { ReadEntry } from "./entry.ts";
import type { Usage } from "./usage.ts";

/** What an entry of the session means to Weft. State is a fold over these, live and in replay alike. */
export type Fact =
  | ReadEntry
  /** A message or tool result has put these outbox messages in front of the model. Format 1 named only their slots. */
  | { kind: "delivered"; ids: string[]; bySlot?: boolean }
  /** One paid response. Without a `threadId` it is the parent's. */
  | { kind: "spent"; usage: Usage; outputTokens?: number; threadId?: string; goalId?: string }
  /** A message of the user's, or their answer to a question. */
  | { kind: "said"; text: string }
  | { kind: "compacted" };

/** A session entry, reduced to its place in the tree and its facts. */
export interface LogEntry {
  id: string;
  parentId: string | null;
  facts: readonly Fact[];
}
