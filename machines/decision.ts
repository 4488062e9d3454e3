import type { WeftEvent } from "../reducers/entry.ts";
import type { Spend } from "../reducers/usage.ts";

/** A "no" with its cause and the way out. `code` is a stable word for scripts. */
export class Refusal {
  readonly code: string;
  readonly message: string;

  constructor(code: string, message: string) {
    this.code = code;
    this.message = message;
  }
}

export type Decision = WeftEvent[] | Refusal;

/** The user's settings that decisions depend on. */
export interface Policy {
  maxConcurrency: number;
  maxQueued: number;
  stopGraceMs: number;
  maxReportChars: number;
  plateauTrials: number;
  /** How a thread retries a passing provider error. */
  retry: { maxRetries: number; baseDelayMs: number };
}

/** All that a decision may know besides the state. */
export interface DecisionContext {
  now: number;
  policy: Policy;
  sessionId: string;
  /** What the current goal has spent. */
  spend: Spend;
}

/** A provider's failure, classified. */
export interface Fault {
  /** A `malformed` reply is worth a few more tries, and an `unavailable` model only another model. */
  kind: "rateLimit" | "transient" | "malformed" | "unavailable" | "other";
  message: string;
  /** How long the provider asked to be left alone. */
  retryAfterMs?: number;
}
