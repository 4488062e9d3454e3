import { castDraft, type Draft, produce } from "immer";
import { LIMITS } from "../limits.ts";
import type { Outage } from "../outage.ts";
import { withFailure } from "../outage.ts";
import { clip } from "../text.ts";
import type { Spend } from "../usage.ts";
import type { CheckEdit, GoalEvent, PauseCause } from "./events.ts";
import type { GoalOptions } from "./options.ts";
import type { Score } from "./score.ts";
import { reduceScore, startScore } from "./score.ts";

/** A time in which the goal makes no request. Without a `reason` it is Weft's own spacing. */
export interface Wait {
  readonly since: number;
  readonly until: number;
  readonly command?: string;
  readonly reason?: string;
  /** Its length will decide whether the turn before it was patience. */
  readonly isPending?: boolean;
}

export interface GoalData {
  readonly id: string;
  readonly objective: string;
  /** The objective as people are shown it. */
  readonly title: string;
  readonly options: GoalOptions;
  readonly startedAt: number;
  /** Counts edits and resumes. */
  readonly revision: number;
  /** Why it is paused, blocked, wrapping up or backing off. */
  readonly reason?: string;
  readonly pauseCause?: PauseCause;
  readonly evidence?: string;
  /** The model's own account of what is done, what is left and what failed. */
  readonly notes?: string;
  /** The latest of what the user has said since the start, oldest first. */
  readonly said: readonly string[];
  /** Goal turns in a row without progress or patience. */
  readonly idleTurns: number;
  /** The turns since the last progress that only passed time. */
  readonly patience?: { readonly turns: number; readonly since: number };
  readonly wait?: Wait;
  /** The turns in a row, with no file changed between them, on which the model has said that it is blocked. */
  readonly blocker?: { readonly turns: number; readonly claimedThisTurn: boolean };
  readonly outage?: Outage & { readonly limitedModel?: string };
  readonly retryAt?: number;
  /** The limits that the model has been warned of, as they were then. */
  readonly neared: Partial<Spend>;
  /** The latest claim of completion. Its number tells a late answer of an earlier check or review from the current one's. */
  readonly claim?: {
    readonly number: number;
    readonly evidence: string;
    readonly files?: string;
    readonly reviewerId?: string;
  };
  readonly lastCheck?:
    | { readonly passed: false; readonly summary: string; readonly details: string }
    | {
        readonly passed: true;
        readonly output: string;
        readonly edits?: readonly CheckEdit[];
        readonly editCount: number;
      };
  readonly score?: Score;
  /** The checkpoint on which it completed, while an undo has taken the files elsewhere. */
  readonly undoneFrom?: number;
  readonly isAttributionLost?: boolean;
  /** Reviews in a row that have given no verdict. */
  readonly failedReviews?: number;
  /** The reviewers' latest objections, oldest first. */
  readonly objections: readonly string[];
  /** How often each state of the files has been rejected since the user last spoke. */
  readonly rejections: Readonly<Record<string, number>>;
  /** Part of the log since it was last set to work is unreadable. */
  readonly damaged?: boolean;
}

export function startGoal({
  goalId: id,
  objective,
  title,
  options,
  baseline,
  at,
}: GoalEvent & { type: "goal.started" }): GoalData {
  const nothingYet = { revision: 0, said: [], neared: {}, objections: [], rejections: {}, idleTurns: 0 };
  return {
    id,
    objective,
    title: title ?? objective,
    options,
    startedAt: at,
    ...nothingYet,
    ...(baseline && { score: startScore(baseline, at) }),
  };
}

/** On how many turns in a row the model has been blocked, counting a claim made now. */
export const blockerTurns = ({ blocker }: GoalData): number =>
  (blocker?.turns ?? 0) + (blocker?.claimedThisTurn ? 0 : 1);

export const rejectionsOf = ({ rejections }: GoalData, files: string | undefined): number =>
  rejections[files ?? ""] ?? 0;

export function hearUser<Goal extends GoalData>(goal: Goal, text: string): Goal {
  let room = LIMITS.pinnedChars;
  const fits = (one: string): boolean => {
    room -= one.length;
    return room >= 0;
  };
  const said = [...goal.said, clip(text, LIMITS.pinnedChars / 2)].reverse().filter(fits).reverse();
  return { ...goal, said, rejections: {} };
}

const FRESH_START = {
  reason: undefined,
  pauseCause: undefined,
  blocker: undefined,
  outage: undefined,
  evidence: undefined,
  damaged: undefined,
  undoneFrom: undefined,
  patience: undefined,
  failedReviews: undefined,
  wait: undefined,
  retryAt: undefined,
  rejections: {},
  idleTurns: 0,
};

function countTurn(goal: Draft<GoalData>, isPatient: boolean, since: number): void {
  goal.idleTurns = isPatient ? 0 : goal.idleTurns + 1;
  if (isPatient) goal.patience = { since, ...goal.patience, turns: (goal.patience?.turns ?? 0) + 1 };
}

export const reduceGoal = (current: GoalData, event: GoalEvent): GoalData =>
  produce(current, (goal) => {
    if (current.score) goal.score = castDraft(reduceScore(current.score, event, current.options));
    switch (event.type) {
      case "goal.edited":
        Object.assign(goal, FRESH_START, { revision: goal.revision + 1, objective: event.objective });
        goal.title = event.title ?? (event.objective === current.objective ? current.title : event.objective);
        goal.options = event.options ?? goal.options;
        break;
      case "goal.resumed":
        Object.assign(goal, FRESH_START, { revision: goal.revision + 1, options: event.options });
        break;
      case "goal.turn_ended":
        if (event.progress) Object.assign(goal, { idleTurns: 0, patience: undefined });
        else if (event.patience === "pending" && goal.wait) goal.wait.isPending = true;
        else countTurn(goal, event.patience === "spent", event.at);
        goal.outage = undefined;
        goal.blocker = goal.blocker?.claimedThisTurn ? { ...goal.blocker, claimedThisTurn: false } : undefined;
        break;
      case "goal.noted":
        goal.notes = event.notes;
        break;
      case "goal.wait_requested":
        goal.wait = { since: event.at, until: event.until, command: event.command, reason: event.reason };
        break;
      case "goal.spaced_out":
        goal.wait = { since: event.at, ...goal.wait, until: event.until };
        break;
      case "goal.backed_off":
        goal.outage = { ...withFailure(current.outage, event), limitedModel: event.limitedModel };
        goal.retryAt = event.until;
        goal.reason = event.cause;
        break;
      case "goal.recovered":
        goal.outage = undefined;
        break;
      case "goal.woke":
        if (goal.wait?.isPending) countTurn(goal, event.patient === true, goal.wait.since);
        Object.assign(goal, { reason: undefined, retryAt: undefined, wait: undefined });
        break;
      case "goal.blocker_claimed":
        goal.blocker = { turns: blockerTurns(current), claimedThisTurn: true };
        break;
      case "goal.verification_started":
        goal.claim = { number: (goal.claim?.number ?? 0) + 1, evidence: event.evidence, files: event.files };
        break;
      case "goal.check_passed":
        goal.lastCheck = { passed: true, output: event.output, edits: event.edits, editCount: event.editCount };
        break;
      case "goal.verification_failed": {
        const { by, summary, details = summary, files } = event;
        if (by === "check") goal.lastCheck = { passed: false, summary, details };
        if (by === "review") goal.failedReviews = event.noVerdict ? (goal.failedReviews ?? 0) + 1 : 0;
        if (files === undefined) break;
        goal.objections = [...goal.objections.slice(1 - LIMITS.keptObjections), details];
        // The check may have written files of its own since the claim.
        goal.rejections[files] = rejectionsOf(current, goal.claim?.files) + 1;
        break;
      }
      case "goal.trial_ended":
        Object.assign(goal, { idleTurns: 0, patience: undefined });
        if (event.outcome === "kept" && goal.options.verify !== undefined)
          goal.lastCheck = { passed: true, output: "", edits: [], editCount: 0 };
        break;
      case "goal.restore_started":
        Object.assign(goal, { reason: event.reason, retryAt: undefined, wait: undefined });
        break;
      case "goal.attribution_lost":
        goal.isAttributionLost = true;
        break;
      case "goal.limit_neared":
        goal.neared[event.limit] = event.amount;
        break;
      case "goal.options_changed":
        goal.options = event.options;
        break;
      case "goal.limit_reached":
        Object.assign(goal, { reason: event.reason, wait: undefined });
        break;
      case "goal.paused":
        Object.assign(goal, { reason: event.reason, pauseCause: event.cause, retryAt: undefined, wait: undefined });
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
      case "goal.trial_started":
      case "goal.measured":
      case "goal.slept":
      case "goal.review_started":
      case "goal.suspended":
      case "goal.cleared":
      case "goal.spend_carried":
        break;
      default:
        event satisfies never;
    }
  });
