import type { WeftEvent } from "../../reducers/entry.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, oneLine } from "../../reducers/text.ts";
import type { Report, ThreadEvent } from "../../reducers/thread/events.ts";
import { retryTime } from "../back-off.ts";
import type { DecisionContext, Fault } from "../decision.ts";
import { activeGoal, type State, type Thread } from "../state.ts";
import { threadChart } from "./chart.ts";
import { holdThreads, sharesLimit } from "./rate-limits.ts";
import { resumeThread, returnsWithGoal } from "./resume.ts";
import { schedule } from "./schedule.ts";
import { stopThread } from "./stop.ts";

/** How one launch of a thread ended. */
export type Outcome =
  | { kind: "completed" | "failed" | "stopped"; report: Report }
  /** `responses` counts the replies that it got before the fault. */
  | { kind: "faulted"; report: Report; fault: Fault; responses: number }
  | { kind: "hostLost"; report: Report };

export type LaunchEvent =
  | { kind: "steerRead"; steerId: string }
  | { kind: "asked"; question: string }
  | { kind: "noted"; note: string }
  | { kind: "ended"; outcome: Outcome };

/** What a child left on disk after its parent had died. */
export interface LateReport {
  report?: Report;
  /** The messages that it had read. */
  steerIds: readonly string[];
}

type LaunchUpdate = LaunchEvent | { kind: "retryDue" | "wrapUpDue" } | { kind: "stuck"; activity: string };

/** What the actors of threads answer. It may come late or twice, so what no longer applies is dropped, not refused. */
export type LaunchCommand =
  /** `transcripts` has a file for each thread that is ready to start, by its id. */
  | { type: "advanceQueue"; transcripts: ReadonlyMap<string, string> }
  | { type: "updateLaunch"; threadId: string; launchId: string; update: LaunchUpdate }
  | { type: "settleCrash"; threadId: string; late?: LateReport };

/** Names one launch of one attempt. */
export const launchIdOf = (thread: Thread): string => `${thread.id}:${thread.attempt}:${thread.launch}`;

export const updateLaunch = (thread: Thread, update: LaunchUpdate): LaunchCommand => ({
  type: "updateLaunch",
  threadId: thread.id,
  launchId: launchIdOf(thread),
  update,
});

function afterFault(
  thread: Thread,
  outcome: Outcome & { kind: "faulted" },
  { now: at, policy }: DecisionContext,
): WeftEvent {
  const { fault, report } = outcome;
  const threadId = thread.id;
  const cause = clip(fault.message, LIMITS.causeChars);
  const { failures: before = 0, since = at, kinds = {} } = (outcome.responses === 0 && thread.outage) || {};
  const [failures, tries] = [before + 1, (kinds[fault.kind] ?? 0) + 1];
  const { parentModel, spec } = thread;
  const followed = parentModel === spec.model ? undefined : parentModel;
  const fallback = fault.kind === "other" ? undefined : (followed ?? spec.fallbackModels[0]);
  const rateLimited = fault.kind === "rateLimit";
  const until = retryTime(fault, { failures, tries, since, firstMs: policy.retry.baseDelayMs }, at);
  // With nothing to fall back on, a limit is waited out however long it takes.
  const hasTries = tries <= policy.retry.maxRetries || fault.kind === "malformed" || (rateLimited && !fallback);
  if (until !== undefined && hasTries && !followed && (!fallback || until - at <= LIMITS.shortBackOffMs)) {
    const text = clip(report.text, LIMITS.causeChars);
    const partial = { text, chars: text.length, files: report.files };
    return { type: "thread.backed_off", at, threadId, until, cause, rateLimited, failures, fault: fault.kind, partial };
  }
  if (fallback) return { type: "thread.fell_back", at, threadId, model: fallback, cause };
  return { type: "thread.failed", at, threadId, report };
}

function endingOf(thread: Thread, outcome: Outcome, context: DecisionContext): WeftEvent {
  const common = { at: context.now, threadId: thread.id };
  const { report } = outcome;
  const by = thread.stoppedBy ?? "limit";
  if (outcome.kind === "completed") return { type: "thread.completed", ...common, report };
  if (thread.stop) return { type: "thread.stopped", ...common, by, report: { ...report, cause: thread.stop.reason } };
  if (outcome.kind === "faulted" && threadChart.can(thread, "thread.backed_off"))
    return afterFault(thread, outcome, context);
  // Only a reader can safely run again unasked: a writer may have been cut off in the middle of a change.
  if (outcome.kind === "hostLost" && thread.spec.access === "read" && !thread.rehosted) {
    return { type: "thread.rehosted", ...common, cause: report.cause ?? "" };
  }
  return outcome.kind === "stopped"
    ? { type: "thread.stopped", ...common, by, report }
    : { type: "thread.failed", ...common, report };
}

function endLaunch(state: State, thread: Thread, outcome: Outcome, context: DecisionContext): WeftEvent[] {
  const ending = endingOf(thread, outcome, context);
  const at = context.now;
  if (ending.type === "thread.backed_off" && ending.rateLimited) {
    const shares = (other: Thread): boolean => other !== thread && sharesLimit(thread, ending.until - at, other);
    return [ending, ...holdThreads(state, shares, ending.until, at)];
  }
  const { batch, goalId } = thread;
  const goal = activeGoal(state);
  // The goal was resumed while this thread was still stopping for it.
  const goalIsBack = goal && goal.id === goalId && goal.phase !== "wrappingUp";
  const comesBack = goalIsBack && ending.type === "thread.stopped" && returnsWithGoal(thread);
  return comesBack ? [ending, resumeThread(thread, { batch, goalId }, at)] : [ending];
}

function applyUpdate(state: State, thread: Thread, update: LaunchUpdate, context: DecisionContext): WeftEvent[] {
  const common = { at: context.now, threadId: thread.id };
  const when = (applies: unknown, event: ThreadEvent): WeftEvent[] =>
    applies ? threadChart.ifLegal(thread, event) : [];
  switch (update.kind) {
    case "ended":
      return thread.tags.includes("launched") ? endLaunch(state, thread, update.outcome, context) : [];
    case "steerRead": {
      const pending = thread.steers.some(({ id }) => id === update.steerId);
      return when(pending, { type: "thread.steer_read", ...common, steerId: update.steerId });
    }
    case "asked": {
      const question = clip(update.question, LIMITS.evidenceChars);
      // A message that is already on its way will be taken as the answer.
      return when(thread.steers.length === 0, { type: "thread.asked", ...common, question });
    }
    case "noted":
      return when(true, { type: "thread.noted", ...common, note: oneLine(update.note, LIMITS.noteChars) });
    case "retryDue":
      return when(true, { type: "thread.retried", ...common });
    case "wrapUpDue":
      return when(!thread.warned, { type: "thread.warned", ...common });
    case "stuck":
      return when(!thread.stop?.stuck, { type: "thread.stuck", ...common, activity: update.activity });
  }
}

function advanceQueue(
  state: State,
  transcripts: ReadonlyMap<string, string>,
  { now: at, policy, sessionId }: DecisionContext,
): WeftEvent[] {
  const { cancel, start, startWithLock } = schedule(state, policy.maxConcurrency);
  return [
    ...cancel.flatMap(({ thread, stop }) => stopThread(thread, stop, at)),
    ...[...startWithLock, ...start].flatMap(({ id: threadId }): WeftEvent[] => {
      const transcript = transcripts.get(threadId);
      return transcript ? [{ type: "thread.started", at, threadId, sessionId, transcript }] : [];
    }),
  ];
}

function settleCrash(thread: Thread, late: LateReport | undefined, at: number): WeftEvent[] {
  const common = { at, threadId: thread.id };
  // A report is not this branch's if the child had read a message that this branch never sent.
  const isOurs = thread.crash?.attempt === thread.attempt && late?.steerIds.every((id) => thread.steerIds.includes(id));
  const report = isOurs ? late?.report : undefined;
  return [
    ...(report ? threadChart.ifLegal(thread, { type: "thread.completed", ...common, report } as const) : []),
    { type: "thread.crash_settled", ...common },
  ];
}

export function decideLaunch(state: State, command: LaunchCommand, context: DecisionContext): WeftEvent[] {
  switch (command.type) {
    case "advanceQueue":
      return advanceQueue(state, command.transcripts, context);
    case "updateLaunch": {
      const thread = state.open.get(command.threadId);
      return thread && launchIdOf(thread) === command.launchId
        ? applyUpdate(state, thread, command.update, context)
        : [];
    }
    case "settleCrash": {
      const thread = state.crashed.get(command.threadId);
      return thread ? settleCrash(thread, command.late, context.now) : [];
    }
  }
}
