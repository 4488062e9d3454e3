import type { WeftEvent } from "../../reducers/entry.ts";
import type { CheckEdit, GoalEvent } from "../../reducers/goal/events.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clipStart, nameList, oneLine, quoted } from "../../reducers/text.ts";
import { recordedFiles } from "../checkpoint/find.ts";
import type { Decision, DecisionContext } from "../decision.ts";
import { activeGoal, type Goal, type State } from "../state.ts";
import { type NewThread, spawnThreads } from "../thread/decide.ts";
import { completeGoal, pauseGoal, stopReviewer } from "./stop.ts";

/** What the check's actor has found. */
export interface CheckResult {
  /** A phrase such as "exited with status 1". */
  failure?: string;
  output: string;
  /** The file that holds all of the output. */
  log?: string;
  /** The checkpoint of the files that were checked. */
  checkpoint?: number;
  /** Absent if the files are not recorded. */
  edits?: CheckEdit[];
  /** They were, but the record is gone. */
  isRecordLost?: boolean;
  /** Where there has been work that is not recorded. */
  unwatched?: string[];
  /** Protected files that have changed. With any, the command has not run. */
  protectedFiles?: string[];
}

/** The answers of the actors that verify a claim. `claimId` is the claim that they judged. */
export type VerificationCommand =
  | ({ type: "endCheck"; claimId: string } & CheckResult)
  | { type: "startReview"; claimId: string; reviewer: NewThread }
  | { type: "endReview"; claimId: string; report: string; approved?: boolean }
  | { type: "failReview"; claimId: string; cause: string };

const IF_WRONG =
  "Do not weaken or edit the check to get past it. If it contradicts the objective, blocked is the honest answer, and holds once you have reported it three times.";

export const claimIdOf = (goal: Goal): string => `${goal.id}:${goal.claim?.number}`;

const hasCheck = ({ verify, protect }: GoalOptions): boolean => verify !== undefined || protect !== undefined;
export const mustVerify = (options: GoalOptions): boolean => hasCheck(options) || options.review === true;

/** Takes up a claim of completion. The check comes first because it costs nothing. */
export function verify(state: State, goal: Goal, claim: { evidence: string; files?: string }, at: number): WeftEvent[] {
  const { id: goalId, options } = goal;
  if (!mustVerify(options)) return completeGoal(state, goal, claim.evidence, at);
  return [
    { type: "goal.verification_started", at, goalId, evidence: claim.evidence, files: claim.files },
    ...(hasCheck(options) ? [] : [{ type: "goal.review_started", at, goalId } as const]),
    ...stopReviewer(state, goal, at),
  ];
}

type Failure = Pick<GoalEvent & { type: "goal.verification_failed" }, "summary" | "details" | "files" | "noVerdict">;

/** `summary` is for people, and `details` for the model. */
export function failVerification(
  state: State,
  goal: Goal,
  { summary, details = summary, files, noVerdict }: Failure,
  at: number,
  by: "check" | "review" | "protect" = goal.tags.includes("checking") ? "check" : "review",
): WeftEvent[] {
  return [
    { type: "goal.verification_failed", at, goalId: goal.id, by, summary, details, files, noVerdict },
    ...stopReviewer(state, goal, at),
  ];
}

function checkProtected({ options }: Goal, { edits, protectedFiles = [] }: CheckResult): Failure | undefined {
  if (options.protect && !edits) {
    const summary = "The files are not recorded, so nobody can tell whether protected ones have changed.";
    return { summary, details: `${summary} Only the user can mend that, so report blocked.` };
  }
  if (protectedFiles.length === 0) return undefined;
  const summary = `Protected files have changed: ${nameList(protectedFiles)}.`;
  const wayOut =
    "Put back what you changed, exactly, and remove what you added. If the change is not yours, or the objective needs it, leave it and report blocked.";
  return { summary, details: `${summary} ${wayOut}` };
}

function endCheck(state: State, goal: Goal, result: CheckResult, at: number): WeftEvent[] {
  const { failure, output, log, edits, checkpoint: number } = result;
  const { id: goalId, options } = goal;
  const breach = failure ? undefined : checkProtected(goal, result);
  if (breach) return failVerification(state, goal, breach, at, "protect");

  const events: WeftEvent[] =
    number === undefined ? [] : [{ type: "checkpoint.checked", at, number, passed: !failure }];
  if (failure) {
    const what = `\`${oneLine(options.verify ?? "The check", 200)}\` ${failure}.`;
    const summary = `${what} ${oneLine(output.slice(output.lastIndexOf("\n") + 1), 200)}`.trim();
    const details = [`The check ${what}`, quoted("output", output), log && `All of the output: ${log}`, IF_WRONG];
    return [...events, ...failVerification(state, goal, { summary, details: details.filter(Boolean).join("\n") }, at)];
  }
  if (options.verify !== undefined || edits?.length) {
    // An empty list would say that the check is untouched.
    const isUnknown = !edits?.length && !!result.unwatched?.length;
    const found = { edits: isUnknown ? undefined : edits?.slice(0, LIMITS.listedFiles), editCount: edits?.length ?? 0 };
    events.push({ type: "goal.check_passed", at, goalId, output: clipStart(output, LIMITS.causeChars), ...found });
  }
  return (options.review ?? (edits?.length || result.isRecordLost))
    ? [...events, { type: "goal.review_started", at, goalId }]
    : [...events, ...completeGoal(state, goal, goal.claim?.evidence ?? "", at)];
}

/** The model cannot mend a reviewer, so it gets one more try and then the user is needed. */
function failReview(state: State, goal: Goal, failure: Failure, at: number): WeftEvent[] {
  const failed = failVerification(state, goal, { ...failure, noVerdict: true }, at);
  if (!goal.failedReviews) return failed;
  return [...failed.slice(0, 1), ...pauseGoal(state, goal, "error", failure.summary, at)];
}

function endReview(
  state: State,
  goal: Goal,
  { report, approved }: VerificationCommand & { type: "endReview" },
  { now: at, policy }: DecisionContext,
): Decision {
  const line = [...report.matchAll(/^\W*VERDICT\W+(APPROVED?|REJECT(?:ED)?)\W*$/gim)].at(-1)?.[1]?.toUpperCase();
  const isApproved = approved ?? line?.startsWith("APPROVE");
  if (isApproved) return completeGoal(state, goal, goal.claim?.evidence ?? "", at);
  const finding = isApproved === false ? "The reviewer objects" : "The reviewer gave no verdict, which is no approval";
  const details = `${finding}.\n${quoted("report", clipStart(report, policy.maxReportChars))}`;
  const summary = `${finding}: ${oneLine(report, 400)}`;
  if (isApproved === undefined) return failReview(state, goal, { summary, details }, at);
  const claimed = goal.claim?.files ?? "";
  // The check may have changed the tree. What follows a plus stands for unrecorded work.
  const files = claimed.replace(/^[^+]*/, (tree) => recordedFiles(state) ?? tree);
  return failVerification(state, goal, { summary, details, files }, at);
}

export function decideVerification(state: State, command: VerificationCommand, context: DecisionContext): Decision {
  const goal = activeGoal(state);
  const at = context.now;
  // An answer to an earlier claim, or to a step that is over, is dropped.
  const step = command.type === "endCheck" ? "checking" : "reviewing";
  if (!goal || command.claimId !== claimIdOf(goal) || !goal.tags.includes(step)) return [];
  switch (command.type) {
    case "endCheck":
      return endCheck(state, goal, command, at);
    case "startReview":
      return goal.claim?.reviewerId ? [] : spawnThreads(state, [command.reviewer], command.claimId, "review", at);
    case "endReview":
      return endReview(state, goal, command, context);
    case "failReview": {
      const summary = `The review did not finish, which is no approval: ${oneLine(command.cause, 600)}`;
      return failReview(state, goal, { summary }, at);
    }
  }
}
