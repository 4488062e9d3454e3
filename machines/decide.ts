import { type CheckpointCommand, decideCheckpoint } from "./checkpoint/decide.ts";
import type { Decision, DecisionContext } from "./decision.ts";
import { decideGoal, type GoalCommand } from "./goal/decide.ts";
import { type ClaimCommand, decideClaim } from "./goal/decide-claim.ts";
import type { TrialCommand } from "./goal/decide-trial.ts";
import { decideTrial } from "./goal/decide-trial.ts";
import { decideTurn, type TurnCommand } from "./goal/decide-turn.ts";
import type { VerificationCommand } from "./goal/decide-verification.ts";
import { decideVerification } from "./goal/decide-verification.ts";
import { decideSession, type SessionCommand } from "./recovery.ts";
import type { State } from "./state.ts";
import { decideThread, type ThreadCommand } from "./thread/decide.ts";
import { decideLaunch, type LaunchCommand } from "./thread/decide-launch.ts";
import { decideWorktree, type WorktreeCommand } from "./worktree/decide.ts";

export type Command =
  | GoalCommand
  | TurnCommand
  | ClaimCommand
  | TrialCommand
  | VerificationCommand
  | ThreadCommand
  | LaunchCommand
  | WorktreeCommand
  | CheckpointCommand
  | SessionCommand;

/** The one place where a command becomes events or a refusal, whether a tool, a person, a timer or an actor gave it. */
export function decide(state: State, command: Command, context: DecisionContext): Decision {
  switch (command.type) {
    case "startGoal":
    case "editGoal":
    case "pauseGoal":
    case "resumeGoal":
    case "clearGoal":
    case "loseAttribution":
      return decideGoal(state, command, context);
    case "endTurn":
    case "failTurn":
    case "sleepGoal":
    case "wakeGoal":
    case "endWait":
    case "recoverGoal":
    case "checkLimits":
      return decideTurn(state, command, context);
    case "claim":
      return decideClaim(state, command, context);
    case "endTrial":
      return decideTrial(state, command, context);
    case "endCheck":
    case "startReview":
    case "endReview":
    case "failReview":
      return decideVerification(state, command, context);
    case "spawn":
    case "steer":
    case "interrupt":
    case "resume":
    case "close":
    case "repeatQuestions":
    case "followParent":
      return decideThread(state, command, context);
    case "advanceQueue":
    case "updateLaunch":
    case "settleCrash":
      return decideLaunch(state, command, context);
    case "updateWorktree":
    case "requestMerge":
    case "cancelMerge":
    case "startMerge":
      return decideWorktree(state, command, context);
    case "addCheckpoints":
    case "carryCheckpoints":
    case "missCheckpoint":
    case "startUndo":
    case "endUndo":
      return decideCheckpoint(state, command, context);
    case "stopAll":
    case "recover":
    case "discountSleep":
    case "moveThreads":
    case "carrySpend":
      return decideSession(state, command, context);
  }
}
