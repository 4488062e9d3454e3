import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { lastShared } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import { evolve } from "../../machines/evolve.ts";
import type { State } from "../../machines/state.ts";
import { EMPTY_STATE } from "../../machines/state.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { plural } from "../../reducers/text.ts";
import type { Recorder } from "../files/recorder.ts";
import { planUndo, previewOf, undoAndWait } from "../files/undo.ts";
import { logs, toLogEntry } from "../log/facts.ts";
import { GOAL_TOOL } from "../log/names.ts";
import type { Store } from "../log/store.ts";
import { messageOf } from "../os/text.ts";
import { isReadOnly } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";

const stateOn = (branch: readonly SessionEntry[], start: State = EMPTY_STATE): State =>
  evolve(
    start,
    branch.flatMap((entry) => toLogEntry(entry).facts),
  ).state;

/** The state of a branch, with the checkpoints of its earlier goals too. */
function withEarlierGoals(branch: readonly SessionEntry[]): State {
  const starts = [0, ...branch.flatMap((entry, index) => (logs(entry, "goal.started") ? [index] : []))];
  const all: Checkpoint[] = [];
  let state = EMPTY_STATE;
  for (const [goal, start] of starts.entries()) {
    state = stateOn(branch.slice(start, starts[goal + 1]), state);
    for (const checkpoint of state.checkpoints) all.push(checkpoint);
  }
  return { ...state, checkpoints: all };
}

/** Goes on with the record of the branch that was left, so that the goal's later changes do not pass for the user's. */
export function carryCheckpoints(store: Store, left: readonly SessionEntry[]): void {
  const { goal, checkpoints, record } = withEarlierGoals(left);
  store.dispatch({ type: "carryCheckpoints", goalId: goal?.id, checkpoints, store: record.store });
}

const roleOf = (entry: SessionEntry): string | undefined => (entry.type === "message" ? entry.message.role : undefined);

const mayHaveWritten = (entry: SessionEntry): boolean =>
  entry.type === "message" &&
  entry.message.role === "toolResult" &&
  !isReadOnly(entry.message.toolName) &&
  !entry.message.toolName.endsWith(GOAL_TOOL);

const takesCheckpoint = (entry: SessionEntry): boolean => logs(entry, "checkpoint.taken");

/** A checkpoint is logged a moment after the tools that it records, or the goal's start. This adds one that is still owed. */
function withOwedCheckpoint(path: readonly SessionEntry[], all: readonly SessionEntry[]): readonly SessionEntry[] {
  // How the session first went on from there.
  const rest: SessionEntry[] = [];
  for (const entry of all) if (entry.parentId === (rest.at(-1) ?? path.at(-1))?.id) rest.push(entry);
  const isOwed =
    path.findLastIndex(takesCheckpoint) <=
      path.findLastIndex((entry) => ["toolResult", "user"].includes(roleOf(entry) ?? "")) ||
    stateOn(path).checkpoints.length === 0;
  const next = rest.findIndex((entry) => takesCheckpoint(entry) || mayHaveWritten(entry));
  return isOwed && rest[next] && takesCheckpoint(rest[next]) ? [...path, ...rest.slice(0, next + 1)] : path;
}

/** Before `/tree` or `/fork` goes to the entry `targetId`, offers to put the files back as they were there. */
export async function offerFilesBack(
  { ctx, user }: Uses<"ctx" | "user">,
  store: Store,
  recorder: Recorder,
  targetId: string,
): Promise<void> {
  const { sessionManager } = ctx;
  await recorder.settled();
  if (!ctx.hasUI || store.readOnly || store.state.checkpoints.length === 0) return;
  const path = withOwedCheckpoint(sessionManager.getBranch(targetId), sessionManager.getEntries());
  const there = stateOn(path).checkpoints;
  const target = there.at(-1);
  const laterOnes = (): Checkpoint[] => {
    const { checkpoints } = withEarlierGoals(sessionManager.getBranch());
    const since = lastShared(checkpoints, there);
    return since ? checkpoints.slice(checkpoints.indexOf(since)) : [];
  };
  if (!target || laterOnes().every(({ tree }) => tree === target.tree)) return;
  const plan = await planUndo(store, recorder, () => ({ target, later: laterOnes() })).catch(
    (error: unknown) => new Refusal("error", messageOf(error)),
  );
  if (plan instanceof Refusal) return user.notify(`The files stay as they are. ${plan.message}`, "warning");
  if (plan.changes.length === 0) return;
  if (!(await user.confirm("Put the files back as they were at that point?", previewOf(plan)))) return;
  const end = await undoAndWait(store, plan);
  if (end instanceof Refusal || end.type === "checkpoint.undo_refused")
    user.notify("message" in end ? end.message : end.reason, "warning");
  else user.notify(`Put back ${plural(end.fileCount, "file")}.`);
}
