import { produce } from "immer";
import type { GoalEvent, PauseCause } from "./events.ts";
import type { GoalOptions } from "./options.ts";

export interface GoalData {
  readonly id: string;
  readonly objective: string;
  readonly options: GoalOptions;
  /** Counts edits and resumes. */
  readonly revision: number;
  /** Why it is paused, blocked, wrapping up or backing off. */
  readonly reason?: string;
  readonly pauseCause?: PauseCause;
  readonly evidence?: string;
  /** Goal turns in a row without progress. */
  readonly idleTurns: number;
  /** The blocker that the model has named on consecutive turns. */
  readonly blocker?: { readonly text: string; readonly turns: number; readonly claimedThisTurn: boolean };
  /** Provider failures in a row, and when they began. */
  readonly outage?: { readonly since: number; readonly failures: number };
  readonly retryAt?: number;
  /** The latest claim of completion. Its number tells a late answer of an earlier check or review from the current one's. */
  readonly claim?: { readonly number: number; readonly evidence: string; readonly reviewerId?: string };
  /** Part of the log since it was last set to work is unreadable. */
  readonly damaged?: boolean;
}

export function startGoal(event: GoalEvent & { type: "goal.started" }): GoalData {
  return { id: event.goalId, objective: event.objective, options: event.options, revision: 0, idleTurns: 0 };
}

const words = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

/** On how many turns in a row this blocker has been named, counting a claim made now. */
export function blockerTurns({ blocker }: GoalData, evidence: string): number {
  if (!blocker || words(blocker.text) !== words(evidence)) return 1;
  return blocker.turns + (blocker.claimedThisTurn ? 0 : 1);
}

const FRESH_START = {
  reason: undefined,
  pauseCause: undefined,
  blocker: undefined,
  outage: undefined,
  evidence: undefined,
  damaged: undefined,
  idleTurns: 0,
};

export const reduceGoal = (current: GoalData, event: GoalEvent): GoalData =>
  produce(current, (goal) => {
    goal.retryAt = undefined;
    switch (event.type) {
      case "goal.edited":
        Object.assign(goal, FRESH_START, { revision: goal.revision + 1, objective: event.objective });
        goal.options = event.options ?? goal.options;
        break;
      case "goal.resumed":
        Object.assign(goal, FRESH_START, { revision: goal.revision + 1, options: event.options });
        break;
      case "goal.turn_ended":
        goal.idleTurns = event.progress ? 0 : goal.idleTurns + 1;
        goal.outage = undefined;
        goal.blocker = goal.blocker?.claimedThisTurn ? { ...goal.blocker, claimedThisTurn: false } : undefined;
        break;
      case "goal.backed_off":
        goal.outage = {
          since: event.failures > 1 && goal.outage ? goal.outage.since : event.at,
          failures: event.failures,
        };
        goal.retryAt = event.until;
        goal.reason = event.cause;
        break;
      case "goal.woke":
        goal.reason = undefined;
        break;
      case "goal.blocker_claimed":
        goal.blocker = { text: event.evidence, turns: blockerTurns(current, event.evidence), claimedThisTurn: true };
        break;
      case "goal.verification_started":
        goal.claim = { number: (goal.claim?.number ?? 0) + 1, evidence: event.evidence };
        break;
      case "goal.options_changed":
        goal.options = event.options;
        break;
      case "goal.limit_reached":
        goal.reason = event.reason;
        break;
      case "goal.paused":
        goal.reason = event.reason;
        goal.pauseCause = event.cause;
        break;
      case "goal.blocked":
        goal.reason = event.evidence;
        goal.evidence = event.evidence;
        break;
      case "goal.completed":
        goal.reason = undefined;
        goal.evidence = event.evidence;
        break;
      case "goal.started":
      case "goal.slept":
      case "goal.review_started":
      case "goal.verification_failed":
      case "goal.cleared":
      case "goal.spend_carried":
        break;
      default:
        event satisfies never;
    }
  });
