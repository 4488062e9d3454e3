import type { WeftEvent } from "../reducers/entry.ts";
import { decideGoal, type GoalCommand } from "./decide-goal.ts";
import { decideRun, type RunCommand } from "./decide-run.ts";
import { decideThread, type ThreadCommand } from "./decide-thread.ts";
import { decideTurn, type TurnCommand } from "./decide-turn.ts";
import type { Circumstances, Decision } from "./decision.ts";
import type { State } from "./state.ts";

/** Things that have already happened, or that another pure function has decided. There is nothing to refuse. */
interface RecordCommand {
  type: "record";
  events: WeftEvent[];
}

export type Command = GoalCommand | TurnCommand | ThreadCommand | RunCommand | RecordCommand;

/** The one place where a wish becomes events or a refusal, whether a tool, a command, a key or a timer made it. */
export function decide(state: State, command: Command, circumstances: Circumstances): Decision {
  switch (command.type) {
    case "startGoal":
    case "editGoal":
    case "pauseGoal":
    case "resumeGoal":
    case "clearGoal":
    case "stopAll":
      return decideGoal(state, command, circumstances);
    case "endTurn":
    case "failTurn":
    case "sleepGoal":
    case "wakeGoal":
    case "checkLimits":
    case "claim":
    case "endVerification":
      return decideTurn(state, command, circumstances);
    case "hear":
      return decideRun(state, command, circumstances);
    case "record":
      return command.events;
    default:
      return decideThread(state, command, circumstances);
  }
}
