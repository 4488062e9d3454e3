/** The `customType` of Weft's log entries. */
export const ENTRY_TYPE = "weft";

/** The `customType` of what Weft tells the parent's model. */
export const MESSAGE_TYPE = "weft-message";

/** The `kind` of the usage entries that carry the cost of threads. */
export const USAGE_KIND = "weft-thread";

/** Starts every block of text that belongs to a goal. */
export const GOAL_MARK = "[Weft goal";

/** Matches the message that opens a goal, and captures the goal's id. */
export const KICKOFF = /^\[Weft goal (\w+)\]/;

/** In the `details` of a message or tool result: the outbox messages that it holds. */
export interface Receipt {
  weftDelivered: string[];
  /** Absent in format 1. */
  weftFormat: number;
}

export const GOAL_TOOL = "goal_update";
export const QUESTION_TOOL = "question";
