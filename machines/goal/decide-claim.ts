import type { WeftEvent } from "../../reducers/entry.ts";
import { blockerTurns } from "../../reducers/goal/reduce.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, clipStart, oneLine, quoted } from "../../reducers/text.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import { activeGoal, type Goal, hasUnmergedWork, openThreadsOf, type State } from "../state.ts";
import { type NewThread, spawnThreads } from "../thread/decide.ts";
import { pauseGoal, stopReviewer, stopThreadsOf } from "./stop.ts";

export const CLAIM_STATUSES = ["complete", "blocked", "paused"] as const;

/** The model's `goal_update`, and the answers of the actors that verify it. `claimId` is the claim that they judged. */
export type ClaimCommand =
  | { type: "claim"; status: (typeof CLAIM_STATUSES)[number]; evidence: string }
  /** `failure` is a phrase such as "exited with status 1". `checkpoint` holds the files that were checked. */
  | { type: "endCheck"; claimId: string; failure?: string; output: string; checkpoint?: number }
  | { type: "startReview"; claimId: string; reviewer: NewThread }
  | { type: "endReview"; claimId: string; report: string }
  | { type: "failReview"; claimId: string; cause: string };

export const NOT_ACTIVE = new Refusal("not_active", "No goal is active. Only the user can start or resume one.");

export const claimIdOf = (goal: Goal): string => `${goal.id}:${goal.claim?.number}`;

const lastTurn = ({ id: goalId }: Goal, at: number): WeftEvent => ({
  type: "goal.turn_ended",
  at,
  goalId,
  progress: true,
});

const complete = (state: State, goal: Goal, evidence: string, at: number): WeftEvent[] => [
  lastTurn(goal, at),
  { type: "goal.completed", at, goalId: goal.id, evidence },
  ...stopThreadsOf(state, goal, at),
];

/** The check comes first because it costs nothing. */
export const startVerification = ({ id: goalId, options }: Goal, evidence: string, at: number): WeftEvent[] => [
  { type: "goal.verification_started", at, goalId, evidence },
  ...(options.verify === undefined ? [{ type: "goal.review_started", at, goalId } as const] : []),
];

/** `summary` is for people, and `details` for the model. */
export function failVerification(state: State, goal: Goal, summary: string, details: string, at: number): WeftEvent[] {
  const by = goal.tags.includes("checking") ? "check" : "review";
  return [
    { type: "goal.verification_failed", at, goalId: goal.id, by, summary, details },
    ...stopReviewer(state, goal, at),
  ];
}

function looseEnds(state: State, goal: Goal): Refusal | undefined {
  const own = [...state.threads.values()].filter((thread) => thread.goalId === goal.id);
  const unread = [...state.outbox.values()].flatMap((message) => (message.kind === "report" ? [message.thread] : []));
  const unmerged = own.filter((thread) => thread.status !== "closed" && hasUnmergedWork(state, thread));
  const running = openThreadsOf(state, goal).filter(({ purpose }) => purpose === "task");
  const checks = [
    ["threads_running", running, "are still running", "Wait for them or interrupt them"],
    ["reports_unread", unread.filter(({ goalId }) => goalId === goal.id), "have unread reports", "Collect them"],
    ["worktrees_unmerged", unmerged, "hold unmerged work", "Merge or close them"],
  ] as const;
  const found = checks.find(([, threads]) => threads.length > 0);
  if (!found) return undefined;
  const [code, threads, problem, remedy] = found;
  const names = threads.map((thread) => thread.name).join(", ");
  return new Refusal(code, `Not complete. These threads ${problem}: ${names}. ${remedy}, then call goal_update again.`);
}

function claim(state: State, goal: Goal, command: ClaimCommand & { type: "claim" }, at: number): Decision {
  const goalId = goal.id;
  const evidence = clip(command.evidence.trim(), LIMITS.evidenceChars);
  const mustVerify = goal.options.verify !== undefined || goal.options.review === true;
  if (evidence === "")
    return new Refusal("no_evidence", "Give evidence: what you did and checked, or what blocks you.");
  // A wrap-up may still complete the goal, but nothing more is spent on verifying it.
  if (goal.phase !== "working" && (goal.phase !== "wrappingUp" || command.status !== "complete" || mustVerify))
    return new Refusal("not_working", `The goal cannot be updated now. ${goal.reason ?? ""}`.trim());
  switch (command.status) {
    case "paused":
      return [lastTurn(goal, at), ...pauseGoal(state, goal, "model", evidence, at)];
    case "blocked":
      if (blockerTurns(goal, evidence) < LIMITS.blockerTurns)
        return [{ type: "goal.blocker_claimed", at, goalId, evidence }];
      return [lastTurn(goal, at), { type: "goal.blocked", at, goalId, evidence }, ...stopThreadsOf(state, goal, at)];
    case "complete":
      return (
        looseEnds(state, goal) ??
        (mustVerify ? startVerification(goal, evidence, at) : complete(state, goal, evidence, at))
      );
  }
}

function endCheck(
  state: State,
  goal: Goal,
  { failure, output }: ClaimCommand & { type: "endCheck" },
  at: number,
): WeftEvent[] {
  if (failure) {
    const summary = `\`${oneLine(goal.options.verify ?? "", 200)}\` ${failure}.`;
    const lastLine = oneLine(output.slice(output.lastIndexOf("\n") + 1), 200);
    const details = `The check ${summary}\n${quoted("output", output)}`;
    return failVerification(state, goal, `${summary} ${lastLine}`.trim(), details, at);
  }
  if (goal.options.review) return [{ type: "goal.review_started", at, goalId: goal.id }];
  return complete(state, goal, goal.claim?.evidence ?? "", at);
}

function endReview(state: State, goal: Goal, report: string, { now: at, policy }: DecisionContext): Decision {
  const verdict = [...report.matchAll(/^\W*VERDICT\W+(APPROVED?|REJECT(?:ED)?)\W*$/gim)].at(-1)?.[1]?.toUpperCase();
  if (verdict?.startsWith("APPROVE")) return complete(state, goal, goal.claim?.evidence ?? "", at);
  const finding = verdict ? "The reviewer objects" : "The reviewer gave no verdict, which is no approval";
  const details = `${finding}.\n${quoted("report", clipStart(report, policy.maxReportChars))}`;
  return failVerification(state, goal, `${finding}: ${oneLine(report, 400)}`, details, at);
}

export function decideClaim(state: State, command: ClaimCommand, context: DecisionContext): Decision {
  const goal = activeGoal(state);
  const at = context.now;
  if (!goal) return NOT_ACTIVE;
  if (command.type === "claim") return claim(state, goal, command, at);
  // An answer to an earlier claim, or to a step that is over, is dropped.
  const step = command.type === "endCheck" ? "checking" : "reviewing";
  if (command.claimId !== claimIdOf(goal) || !goal.tags.includes(step)) return [];
  switch (command.type) {
    case "endCheck": {
      const { checkpoint: number, failure } = command;
      const checked =
        number === undefined ? [] : [{ type: "checkpoint.checked", at, number, passed: !failure } as const];
      return [...checked, ...endCheck(state, goal, command, at)];
    }
    case "startReview":
      return goal.claim?.reviewerId ? [] : spawnThreads(state, [command.reviewer], command.claimId, "review", at);
    case "endReview":
      return endReview(state, goal, command.report, context);
    case "failReview": {
      const summary = `The review did not finish, which is no approval: ${oneLine(command.cause, 600)}`;
      return failVerification(state, goal, summary, summary, at);
    }
  }
}
