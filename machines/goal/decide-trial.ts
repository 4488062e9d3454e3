import type { WeftEvent } from "../../reducers/entry.ts";
import type { Score } from "../../reducers/goal/score.ts";
import { bestOf, hasWon, isChecked } from "../../reducers/goal/score.ts";
import type { Measurement, TrialResult } from "../../reducers/goal/score-schema.ts";
import { formatScore, progressText } from "../../reducers/goal/score-text.ts";
import { plural } from "../../reducers/text.ts";
import { recordedFiles } from "../checkpoint/find.ts";
import type { Decision, DecisionContext } from "../decision.ts";
import { evolve } from "../evolve.ts";
import type { Goal, State } from "../state.ts";
import { limitEvents } from "./budget.ts";
import { verify } from "./decide-verification.ts";
import { idleStall } from "./stall.ts";
import { completeGoal, pauseGoal, stopThreadsOf } from "./stop.ts";
import { endingOf, meetsTarget } from "./trials.ts";
/** What the actor of a trial has found and done. */
export interface TrialEnd {
  /** The best was measured again, since the user had changed the files. */
  best?: Measurement;
  /** Absent if the goal had changed nothing. */
  trial?: TrialResult;
  /** The part of the output that says why the trial failed, and the file with all of it. */
  output?: string;
  log?: string;
  /** Why the goal cannot go on without the user. */
  problem?: string;
}

/** `start` is the number of the start that it answers. */
export type TrialCommand = { type: "endTrial"; goalId: string; start: number } & TrialEnd;

function recordEvents({ id: goalId, options }: Goal, { best, trial, output, log }: TrialEnd, at: number): WeftEvent[] {
  const events: WeftEvent[] = best ? [{ type: "goal.measured", at, goalId, ...best }] : [];
  if (!trial) return events;
  const { outcome, checkpoint: number } = trial;
  events.push({
    type: "goal.trial_ended",
    at,
    goalId,
    ...trial,
    output: output || undefined,
    log,
  });
  if (options.verify !== undefined && outcome !== "forbidden" && outcome !== "unfinished")
    events.push({ type: "checkpoint.checked", at, number, passed: outcome !== "checkFailed" });
  return events;
}

/** The goal's end, if its target or its plateau is reached. */
function conclusion(
  state: State,
  goal: Goal,
  score: Score,
  { now: at, policy }: DecisionContext,
): WeftEvent[] | undefined {
  const { options } = goal;
  const isMet = meetsTarget(options, bestOf(score)) && isChecked(score);
  const isPlateau = score.losses >= policy.plateauTrials;
  // After a rejection the model gets its turn, and a loss has changed nothing for the reviewer.
  if (!isPlateau && !(isMet && score.losses === 0)) return undefined;
  const result = `${progressText(score)} in ${plural(score.trials.length, "trial")}`;
  const flat = `The last ${plural(score.losses, "trial")} brought no gain`;
  const blocked = (why: string): WeftEvent[] => [
    endingOf(goal, "blocked", `${flat}, and ${why}: ${result}.`, at),
    ...stopThreadsOf(state, goal, at),
  ];
  if (!isMet && options.target !== undefined)
    return blocked(`the target of ${formatScore(score, options.target)} is not met`);
  if (!isMet && !hasWon(score)) return blocked("none ever did");
  if (isPlateau && goal.objections.length > 0) return blocked("the reviewer objects");
  const evidence = isMet ? `The target is met: ${result}.` : `${flat}: ${result}.`;
  // The best has passed the check as a trial, so only a review is left to do.
  const mustJudge = options.review ?? (options.allow !== undefined && options.verify !== undefined);
  const events = mustJudge
    ? verify(state, goal, { evidence, files: recordedFiles(state) }, at)
    : completeGoal(state, goal, evidence, at);
  return events.filter(({ type }) => type !== "goal.turn_ended");
}

export function decideTrial(state: State, command: TrialCommand, context: DecisionContext): Decision {
  const { now: at } = context;
  const before = state.goal;
  if (before?.id !== command.goalId || !before.score) return [];
  // Even if the goal has moved on: the files have been taken back, and the log must say so.
  const recorded = recordEvents(before, command, at);
  if (before.phase !== "measuring" || before.score.starts !== command.start) return recorded;
  const { problem } = command;
  const { ending } = before.score;
  const events: WeftEvent[] = [...recorded, { type: "goal.woke", at, goalId: before.id }];
  const { goal } = evolve(state, [{ kind: "events", events }]).state;
  if (!goal?.score) return [];
  if (ending && before.tags.includes("restoring"))
    return [
      ...events,
      endingOf(goal, ending.status, [ending.reason, problem].filter(Boolean).join(" "), at),
      ...stopThreadsOf(state, goal, at),
    ];
  if (problem) return [...events, ...pauseGoal(state, goal, "overrun", problem, at)];
  const limit = limitEvents(state, goal, context);
  const stall = idleStall(state, goal, goal);
  const next =
    conclusion(state, goal, goal.score, context) ??
    (stall && limit.length === 0 ? pauseGoal(state, goal, "stall", stall, at) : limit);
  return [...events, ...next];
}
