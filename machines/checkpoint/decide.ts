import type { CheckpointEvent, UndoEnd } from "../../reducers/checkpoint/events.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import type { EventBody } from "../../reducers/event-schema.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import { activeGoal, isUndoing, openMerges, openThreads, type State } from "../state.ts";
import { needsLock } from "../thread/schedule.ts";
import { recordChart } from "./chart.ts";
import { lastShared } from "./find.ts";

export type NewCheckpoint = Omit<CheckpointEvent & { type: "checkpoint.taken" }, "type" | "at" | "number">;

export type CheckpointCommand =
  /** They continue from the tree `after`, in the record of the goal `goalId`. If either is out of date, they are dropped. */
  | { type: "addCheckpoints"; goalId: string | undefined; after: string | undefined; checkpoints: NewCheckpoint[] }
  /** The session has come here from a branch with these checkpoints, of all its goals. The files have not, so their record goes on. */
  | { type: "carryCheckpoints"; goalId: string | undefined; checkpoints: readonly Checkpoint[]; store?: string }
  | { type: "missCheckpoint"; reason: string; isOff: boolean }
  /** Changes the files from the tree `from` to the tree `to`, which takes them back to checkpoint `number`. */
  | { type: "startUndo"; number: number; from: string; to: string }
  | { type: "endUndo"; end: EventBody<UndoEnd, never> };

export const UNDO_RUNNING = new Refusal("busy", "An undo is changing the files. Try again in a moment.");

/** Nothing else may write in the checkout while its files are taken back. */
export function checkUndo(state: State): Refusal | undefined {
  const writer = openThreads(state).find(needsLock);
  if (activeGoal(state)) return new Refusal("goal_active", "The goal is at work. Stop it first, with /goal pause.");
  if (writer) {
    const wayOut = `Wait for it, or stop it with /subagents interrupt ${writer.name}.`;
    return new Refusal("writer_running", `Thread ${writer.name} is writing in the checkout. ${wayOut}`);
  }
  if (openMerges(state).length > 0) return new Refusal("busy", "A merge is under way. Try again when it has ended.");
  return isUndoing(state) ? UNDO_RUNNING : undefined;
}

function carry(state: State, left: CheckpointCommand & { type: "carryCheckpoints" }, at: number): CheckpointEvent[] {
  const latest = state.checkpoints.at(-1);
  const shared = lastShared(left.checkpoints, state.checkpoints);
  const missing = left.checkpoints.slice(
    shared
      ? left.checkpoints.indexOf(shared) + 1
      : Math.max(
          0,
          left.checkpoints.findLastIndex(({ number }) => number === 0),
        ),
  );
  if (!(latest ? shared : left.goalId === state.goal?.id) || missing.length === 0) return [];
  // This branch's own later changes were taken back, or else they are among the missing ones.
  const back = shared &&
    shared.tree !== latest?.tree && { ...shared, at, by: "undo" as const, files: 0, added: 0, removed: 0 };
  return [...(back ? [back] : []), ...missing].flatMap(({ passed, ...checkpoint }, index): CheckpointEvent[] => {
    const number = state.checkpoints.length + index;
    return [
      { ...checkpoint, type: "checkpoint.taken", number, store: number === 0 ? left.store : undefined },
      ...(passed === undefined ? [] : [{ type: "checkpoint.checked", at, number, passed } as const]),
    ];
  });
}

export function decideCheckpoint(state: State, command: CheckpointCommand, { now: at }: DecisionContext): Decision {
  switch (command.type) {
    case "addCheckpoints": {
      const latest = state.checkpoints.at(-1);
      if (command.goalId !== state.goal?.id || command.after !== latest?.tree) return [];
      const first = latest ? latest.number + 1 : 0;
      return command.checkpoints.map((one, index) => ({ type: "checkpoint.taken", at, number: first + index, ...one }));
    }
    case "carryCheckpoints":
      return carry(state, command, at);
    case "missCheckpoint": {
      const { missed } = state.record;
      // A run of failures is one piece of news, however each is worded.
      const isNews = command.isOff ? command.reason !== missed : !missed;
      return isNews ? [{ type: "checkpoint.missed", at, reason: command.reason }] : [];
    }
    case "startUndo": {
      const { number, from, to } = command;
      if (from !== state.checkpoints.at(-1)?.tree)
        return new Refusal("files_changed", "The files have changed since the preview. Ask for the undo again.");
      return checkUndo(state) ?? [{ type: "checkpoint.undo_started", at, number, from, to }];
    }
    case "endUndo":
      return recordChart.ifLegal(state.record, { ...command.end, at });
  }
}
