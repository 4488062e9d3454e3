import { blockerTurns, rejectionsOf } from "../../reducers/goal/reduce.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, oneLine } from "../../reducers/text.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import { activeGoal, type Goal, hasUnmergedWork, openThreadsOf, type State } from "../state.ts";
import { goalChart } from "./chart.ts";
import { mustVerify, verify } from "./decide-verification.ts";
import { lastTurn, pauseGoal } from "./stop.ts";
import { endGoal, refuseScoredClaim } from "./trials.ts";

/** The model's `goal_update`. */
export interface ClaimCommand {
  type: "claim";
  status: "complete" | "working" | "waiting" | "blocked" | "paused";
  evidence: string;
  seconds?: number;
  until?: string;
  /** Equal for equal files. */
  files?: string;
  hasUnrecordedWork?: boolean;
}

export const NOT_ACTIVE = new Refusal("not_active", "No goal is active. Only the user can start or resume one.");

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

function note({ id: goalId, notes: old }: Goal, notes: string, at: number): Decision {
  if (notes.length <= LIMITS.notesChars) return notes === old ? [] : [{ type: "goal.noted", at, goalId, notes }];
  const problem = `Not saved: the notes have ${notes.length} characters, and the limit is ${LIMITS.notesChars}.`;
  return new Refusal("too_large", `${problem} Shorten them, or keep the details in a file.`);
}

function requestWait({ id: goalId }: Goal, { seconds, until: command, evidence }: ClaimCommand, at: number): Decision {
  const waitMs = seconds === undefined ? LIMITS.goalWaitMs : seconds * 1000;
  if (!(waitMs > 0 && waitMs <= LIMITS.goalWaitMaxMs)) {
    const range = `seconds must be above 0 and at most ${LIMITS.goalWaitMaxMs / 1000}, not ${seconds}`;
    return new Refusal("bad_seconds", `Not waiting: ${range}. Leave it out for an hour.`);
  }
  if (command && command.length > LIMITS.pollCommandChars)
    return new Refusal(
      "too_large",
      `Not waiting: until has over ${LIMITS.pollCommandChars} characters. Put it in a script.`,
    );
  const reason = oneLine(evidence, LIMITS.noteChars) || "No reason was given.";
  return [{ type: "goal.wait_requested", at, goalId, until: at + waitMs, command, reason }];
}

function refuseRepeat(goal: Goal, files: string | undefined): Refusal | undefined {
  if (goal.options.review === false || rejectionsOf(goal, files) < LIMITS.verdicts) return undefined;
  const wayOut = "Change the files to meet the objections or, if they contradict the objective, report blocked.";
  return new Refusal(
    "rejected_already",
    `Not complete, and not reviewed again: the work was rejected twice, and no recorded file has changed since. Ignored files are not recorded. ${wayOut}\n${goal.objections.at(-1)}`,
  );
}

export function decideClaim(state: State, command: ClaimCommand, { now: at }: DecisionContext): Decision {
  const goal = activeGoal(state);
  if (!goal) return NOT_ACTIVE;
  const { status, files } = command;
  const goalId = goal.id;
  const evidence = clip(command.evidence.trim(), LIMITS.evidenceChars);
  if (evidence === "" && status !== "waiting")
    return new Refusal("no_evidence", "Give evidence: what you did and checked, your notes, or what blocks you.");
  if (status === "working" && goalChart.can(goal, "goal.noted")) return note(goal, command.evidence.trim(), at);
  // A wrap-up may still complete the goal, but nothing more is spent on verifying it.
  if (goal.phase !== "working" && (goal.phase !== "wrappingUp" || status !== "complete" || mustVerify(goal.options))) {
    const cause = goal.reason ?? "An earlier call has ended this turn.";
    return new Refusal("not_working", `The goal cannot be updated now. ${cause}`);
  }
  if (status === "waiting") return requestWait(goal, command, at);
  if (status === "paused") return [lastTurn(goal, at), ...pauseGoal(state, goal, "model", evidence, at)];
  if (status === "complete")
    return (
      looseEnds(state, goal) ??
      refuseScoredClaim(state, goal, command.hasUnrecordedWork) ??
      refuseRepeat(goal, files) ??
      verify(state, goal, { evidence, files }, at)
    );
  if (blockerTurns(goal) < LIMITS.blockerTurns) return [{ type: "goal.blocker_claimed", at, goalId, evidence }];
  return [lastTurn(goal, at), ...endGoal(state, goal, "blocked", evidence, at)];
}
