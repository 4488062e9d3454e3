import type { WeftEvent } from "../reducers/entry.ts";
import { LIMITS } from "../reducers/limits.ts";
import { clip, oneLine } from "../reducers/text.ts";
import type { Report } from "../reducers/thread-events.ts";
import { GOAL_STOP_REASON } from "./decide-goal.ts";
import { resumeEvent } from "./decide-thread.ts";
import type { Circumstances, Fault } from "./decision.ts";
import { activeGoal, isReview, openThreads, providerOf, type State, type Thread } from "./state.ts";

/** How one leg of a thread ended. */
export type Outcome =
  | { kind: "completed" | "failed" | "stopped"; report: Report }
  /** `responses` counts the replies that it got before the fault. */
  | { kind: "faulted"; report: Report; fault: Fault; responses: number }
  | { kind: "hostLost"; report: Report };

export type RunNews =
  | { kind: "steerRead"; steerId: string }
  | { kind: "asked"; question: string }
  | { kind: "noted"; note: string }
  | { kind: "ended"; outcome: Outcome };

/** What children and timers report. It may come late or twice, so what no longer applies is dropped, not refused. */
export interface RunCommand {
  type: "hear";
  /** The leg that it concerns, from `runId`. */
  runId: string;
  threadId: string;
  news: RunNews | { kind: "retryDue" | "wrapUpDue" | "ignored" } | { kind: "stuck"; activity: string };
}

/** Names one leg of one attempt. */
export const runId = (thread: Thread): string => `${thread.id}:${thread.attempt}:${thread.leg}`;

const DECIDE_YOURSELF = "No answer is coming. Decide for yourself, and say in your report what you assumed.";

function afterFault(
  thread: Thread,
  outcome: Outcome & { kind: "faulted" },
  { now: at, policy }: Circumstances,
): WeftEvent {
  const { fault, report } = outcome;
  const threadId = thread.id;
  const cause = clip(fault.message, LIMITS.causeChars);
  const failures = (outcome.responses > 0 ? 0 : thread.failures) + 1;
  const fallback = fault.kind === "other" ? undefined : thread.spec.fallbackModels[0];
  const rateLimited = fault.kind === "rateLimit";
  const passing = rateLimited || fault.kind === "transient";
  const retries = rateLimited && !fallback ? LIMITS.threadRateLimitRetries : policy.retry.maxRetries;
  const delayMs =
    fault.retryAfterMs ?? Math.min(policy.retry.baseDelayMs * 2 ** (failures - 1), LIMITS.threadBackOffMaxMs);
  if (passing && failures <= retries && delayMs <= LIMITS.threadBackOffMaxMs) {
    const text = clip(report.text, LIMITS.causeChars);
    const partial = { text, chars: text.length, files: report.files };
    return { type: "thread.backed_off", at, threadId, until: at + delayMs, cause, rateLimited, failures, partial };
  }
  if (fallback) return { type: "thread.fell_back", at, threadId, model: fallback, cause };
  return { type: "thread.failed", at, threadId, report };
}

function ending(thread: Thread, outcome: Outcome, circumstances: Circumstances): WeftEvent {
  const common = { at: circumstances.now, threadId: thread.id };
  const { report } = outcome;
  if (outcome.kind === "completed") return { type: "thread.completed", ...common, report };
  if (thread.stop) return { type: "thread.stopped", ...common, report: { ...report, cause: thread.stop.reason } };
  if (outcome.kind === "faulted" && thread.phase === "working") return afterFault(thread, outcome, circumstances);
  // Only a reader can safely run again unasked: a writer may have been cut off in the middle of a change.
  if (outcome.kind === "hostLost" && thread.spec.access === "read" && !thread.rehosted) {
    return { type: "thread.rehosted", ...common, cause: report.cause ?? "" };
  }
  return { type: outcome.kind === "stopped" ? "thread.stopped" : "thread.failed", ...common, report };
}

export function decideRun(state: State, command: RunCommand, circumstances: Circumstances): WeftEvent[] {
  const thread = state.open.get(command.threadId);
  if (thread?.status !== "active" || runId(thread) !== command.runId) return [];
  const { news } = command;
  const { phase, question } = thread;
  const common = { at: circumstances.now, threadId: thread.id };
  const when = (applies: unknown, event: WeftEvent): WeftEvent[] => (applies ? [event] : []);
  switch (news.kind) {
    case "ended": {
      if (phase === "backingOff") return [];
      const ended = ending(thread, news.outcome, circumstances);
      if (ended.type === "thread.backed_off" && ended.rateLimited) {
        const sharers = openThreads(state).filter(
          (other) => other !== thread && other.phase === "working" && providerOf(other) === providerOf(thread),
        );
        return [
          ended,
          ...sharers.map(({ id }): WeftEvent => ({ type: "thread.held", ...common, threadId: id, until: ended.until })),
        ];
      }
      const goal = activeGoal(state);
      const goalIsBack = goal && goal.id === thread.goalId && goal.phase !== "wrappingUp" && !isReview(thread);
      // The goal was resumed while this thread was still stopping for it.
      const comesBack = goalIsBack && ended.type === "thread.stopped" && ended.report.cause === GOAL_STOP_REASON;
      return [
        ended,
        ...when(comesBack, resumeEvent(thread, { batch: thread.batch, goalId: thread.goalId }, common.at)),
      ];
    }
    case "steerRead": {
      const pending = thread.steers.some(({ id }) => id === news.steerId);
      return when(pending, { type: "thread.steer_read", ...common, steerId: news.steerId });
    }
    case "asked": {
      // A message that is already on its way will be taken as the answer.
      const unanswered = phase === "working" && thread.steers.length === 0;
      return when(unanswered, { type: "thread.asked", ...common, question: clip(news.question, LIMITS.evidenceChars) });
    }
    case "noted":
      return [{ type: "thread.noted", ...common, note: oneLine(news.note, LIMITS.noteChars) }];
    case "retryDue":
      return when(phase === "backingOff", { type: "thread.retried", ...common });
    case "wrapUpDue":
      return when(phase === "working" && !thread.warned, { type: "thread.warned", ...common });
    case "stuck":
      return when(thread.stop && !thread.stop.stuck, { type: "thread.stuck", ...common, activity: news.activity });
    case "ignored": {
      if (phase !== "asking" || !question) return [];
      if (!question.reminded) return [{ type: "thread.parent_reminded", ...common }];
      const steerId = `${command.runId}:${question.number}`;
      return [{ type: "thread.steered", ...common, steerId, message: DECIDE_YOURSELF }];
    }
  }
}
