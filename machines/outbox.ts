// The outbox holds one message for each slot, so that a newer note, question or objective replaces an unread one.
// An id is the slot and a serial number, so that the receipt of a replaced message does not remove its successor.

import type { CheckpointEvent } from "../reducers/checkpoint/events.ts";
import { activatesGoal, type GoalEvent } from "../reducers/goal/events.ts";
import { bestOf } from "../reducers/goal/score.ts";
import { formatScore, trialText } from "../reducers/goal/score-text.ts";
import { nameList, quoted } from "../reducers/text.ts";
import type { ThreadEvent } from "../reducers/thread/events.ts";
import { SPEND_KEYS } from "../reducers/usage.ts";
import type { Goal, NoticeMessage, ObjectiveMessage, OutboxMessage, State, Thread, ThreadMessage } from "./state.ts";

type Outbox = Map<string, OutboxMessage>;

const idOf = (slot: string, serial: number): string => (serial > 1 ? `${slot}#${serial}` : slot);
const slotOf = (id: string): string => id.split("#", 1)[0] ?? id;

export const objectiveId = (goalId: string, revision = 0): string => `goal:${goalId}:${revision}`;
export const reportSlot = (thread: Thread): string => `${thread.id}:${thread.attempt}`;
export const questionSlot = (thread: Thread): string => `${reportSlot(thread)}:question`;
const VERDICT_SLOT = "verdict";

/** The objective message that is due after the next compaction. */
export const nextRestatement = ({ compactions }: State): ObjectiveMessage => ({
  id: idOf("restatement", compactions + 1),
  kind: "objective",
  occasion: "compacted",
});

export const unreadObjective = ({ outbox }: Pick<State, "outbox">): ObjectiveMessage | undefined =>
  [...outbox.values()].find((message) => message.kind === "objective");

export const isFromThread = (message: OutboxMessage): message is ThreadMessage => "thread" in message;

export function post(outbox: Outbox, message: OutboxMessage): void {
  outbox.set(slotOf(message.id), message);
}

export function removeDelivered(outbox: Outbox, id: string, bySlot = false): void {
  if (bySlot || outbox.get(slotOf(id))?.id === id) outbox.delete(slotOf(id));
}

/** `goal` is as the event has left it, and absent once cleared. */
export function postForGoal(outbox: Outbox, goal: Goal | undefined, event: GoalEvent): void {
  const isNewWording = activatesGoal(event);
  if (isNewWording || goal?.status !== "active") {
    const old = unreadObjective({ outbox });
    if (old && (isNewWording || old.occasion !== "compacted")) outbox.delete(slotOf(old.id));
    for (const [slot, { kind }] of outbox) if (kind === "verdict" || kind === "notice") outbox.delete(slot);
  }
  const notice = (slot: string, about: NoticeMessage["about"], text: string): void =>
    post(outbox, { id: `${slot}#${event.at}`, kind: "notice", about, text });
  if (event.type === "goal.woke" && event.details) notice("wait", "wait", event.details);
  const trial = event.type === "goal.trial_ended" && goal?.score?.trials.at(-1);
  if (trial && goal?.score && goal.status === "active") {
    const output = event.output
      ? `\n${quoted("output", event.output)}${event.log ? `\nAll of the output: ${event.log}` : ""}`
      : "";
    notice(`trial ${trial.number}`, "trial", `${trialText(goal.score, trial)}${output}`);
  }
  if (event.type === "goal.measured" && goal?.score && goal.status === "active")
    notice(
      "best",
      "trial",
      `The files have changed outside a trial, and the best now measures ${formatScore(goal.score, bestOf(goal.score))}.`,
    );
  if (event.type === "goal.limit_neared") notice(event.limit, "limit", event.details);
  if (event.type === "goal.options_changed") {
    for (const slot of SPEND_KEYS) outbox.delete(slot);
    notice("options", "options", "The user has changed the goal's options.");
  }
  if (goal && isNewWording) {
    const occasion = event.type === "goal.started" ? "started" : "changed";
    post(outbox, { id: objectiveId(goal.id, goal.revision), kind: "objective", occasion });
  } else if (event.type === "goal.verification_started") outbox.delete(VERDICT_SLOT);
  else if (goal && event.type === "goal.verification_failed" && event.details !== undefined) {
    post(outbox, { id: `${VERDICT_SLOT}#${goal.id}:${goal.claim?.number}`, kind: "verdict", text: event.details });
  }
}

export function postForThread(outbox: Outbox, before: Thread, thread: Thread, event: ThreadEvent): void {
  if (thread.purpose === "review") return;
  const slot = reportSlot(thread);
  const { question } = thread;
  if (event.type === "thread.noted") {
    post(outbox, { id: idOf(`${slot}:note`, thread.notes), kind: "note", thread, text: event.note });
  } else if (event.type === "thread.stuck") {
    post(outbox, { id: `${slot}:stuck`, kind: "stuck", thread, text: event.activity });
  } else if (question && (event.type === "thread.asked" || event.type === "thread.parent_reminded")) {
    const serial = 2 * question.number - (question.reminded ? 0 : 1);
    post(outbox, { id: idOf(questionSlot(thread), serial), kind: "question", thread, text: question.text });
  } else if ("report" in event) {
    outbox.delete(`${slot}:note`);
    outbox.delete(`${slot}:stuck`);
    // An orphan that turns out to have finished reports a second time.
    const id = idOf(slot, before.report ? 2 : 1);
    post(outbox, { id, kind: "report", thread: { ...thread, steers: before.steers }, text: event.report.text });
  }
  if (before.phase === "asking" && thread.phase !== "asking") outbox.delete(questionSlot(before));
}

export function postForUndo(
  outbox: Outbox,
  { at, files, fileCount }: CheckpointEvent & { type: "checkpoint.undone" },
): void {
  post(outbox, { id: `undo:${at}`, kind: "undo", text: nameList(files, fileCount, 50) });
}
