import { type Draft, produce } from "immer";
import type { Outage } from "../outage.ts";
import { withFailure } from "../outage.ts";
import { addUsage, NO_USAGE, type Usage } from "../usage.ts";
import type { Purpose, Report, StopCause, ThreadEvent, ThreadSpec } from "./events.ts";

export interface Steer {
  readonly id: string;
  readonly message: string;
}

/** What starts afresh with each spawn or resume. */
interface Attempt {
  readonly attempt: number;
  /** What the child is told at the start of this attempt. */
  readonly prompt: string;
  readonly purpose: Purpose;
  readonly batch: string;
  readonly goalId?: string;
  /** Counts launches within the attempt: a retry, a fallback and a new host each begin another. */
  readonly launch: number;
  readonly startedAt?: number;
  readonly endedAt?: number;
  /** Working time up to `workingSince`. Queueing, asking and backing off do not count. */
  readonly workedMs: number;
  readonly workingSince?: number;
  /** How long cool-downs have held it back, which its deadline makes up for. */
  readonly heldMs: number;
  readonly heldUntil: number;
  readonly attemptUsage: Usage;
  readonly attemptTurns: number;
  readonly question?: { readonly text: string; readonly number: number; readonly reminded: boolean };
  readonly questions: number;
  readonly note?: string;
  readonly notes: number;
  readonly warned: boolean;
  readonly rehosted: boolean;
  readonly outage?: Outage;
  /** It is trying again after a rate limit, and has had no answer yet. */
  readonly isProbing?: boolean;
  /** The model that its parent has changed to. */
  readonly parentModel?: string;
  readonly backOff?: {
    readonly since: number;
    readonly until: number;
    readonly cause: string;
    readonly rateLimited: boolean;
    readonly partial: Report;
  };
  /** Who has stopped it, or asked it to stop. */
  readonly stoppedBy?: StopCause;
  readonly stop?: { readonly at: number; readonly reason: string; readonly force: boolean; readonly stuck: boolean };
  readonly report?: Report;
}

/** An attempt whose parent died. Its host may have gone on for a few seconds, and that is yet to be booked. */
export interface Crash {
  readonly attempt: number;
  readonly sessionId?: string;
  readonly goalId?: string;
  readonly transcript: string;
  /** The responses of that attempt that are booked already. */
  readonly turns: number;
}

export interface ThreadData extends Attempt {
  readonly id: string;
  readonly name: string;
  /** What it was spawned to do, and the latest task that a resume has added. */
  readonly task: string;
  readonly followUp?: string;
  /** The goal of an earlier attempt. */
  readonly formerGoalId?: string;
  readonly crash?: Crash;
  readonly spec: ThreadSpec;
  readonly after?: string;
  readonly remarks: readonly string[];
  /** The session that launched it last. A copy of that session does not own its processes. */
  readonly sessionId?: string;
  /** Each attempt has its own file, so that no branch alters another's. */
  readonly transcript?: string;
  /** Oldest first. An attempt that was stopped before its child began has no file. */
  readonly earlierTranscripts: readonly string[];
  /** Messages that the child has yet to read. */
  readonly steers: readonly Steer[];
  /** Every message that this branch has sent. */
  readonly steerIds: readonly string[];
  readonly usage: Usage;
  /** The part of `usage.tokens` that it wrote. */
  readonly outputTokens: number;
  readonly turns: number;
}

function beginAttempt(
  attempt: number,
  purpose: Purpose,
  { task, batch, goalId }: { task: string; batch: string; goalId?: string },
): Attempt {
  return {
    attempt,
    prompt: task,
    purpose,
    batch,
    goalId,
    launch: 0,
    startedAt: undefined,
    endedAt: undefined,
    workedMs: 0,
    heldMs: 0,
    heldUntil: 0,
    attemptUsage: NO_USAGE,
    attemptTurns: 0,
    question: undefined,
    questions: 0,
    note: undefined,
    notes: 0,
    warned: false,
    rehosted: false,
    outage: undefined,
    isProbing: undefined,
    parentModel: undefined,
    stoppedBy: undefined,
    stop: undefined,
    report: undefined,
  };
}

export function spawnThread(event: ThreadEvent & { type: "thread.spawned" }): ThreadData {
  const { threadId: id, name, task, spec, after, remarks } = event;
  const history = { earlierTranscripts: [], steers: [], steerIds: [], usage: NO_USAGE, outputTokens: 0, turns: 0 };
  return { id, name, task, spec, after, remarks, ...history, ...beginAttempt(1, event.purpose, event) };
}

export function chargeThread<Thread extends ThreadData>(thread: Thread, usage: Usage, outputTokens = 0): Thread {
  const { crash } = thread;
  return {
    ...thread,
    ...(crash?.attempt === thread.attempt && { crash: { ...crash, turns: crash.turns + 1 } }),
    usage: addUsage(thread.usage, usage),
    outputTokens: thread.outputTokens + outputTokens,
    turns: thread.turns + 1,
    attemptUsage: addUsage(thread.attemptUsage, usage),
    attemptTurns: thread.attemptTurns + 1,
  };
}

export const workedMs = (thread: ThreadData, now: number): number =>
  thread.workedMs + Math.max(0, now - (thread.workingSince ?? now));

/** A goal takes back its own stops when it resumes. So one by the user or the parent replaces the goal's, and is final. */
export const overrules = (by: StopCause, earlier: StopCause | undefined): boolean =>
  earlier === undefined || ((by === "user" || by === "parent") && by !== earlier);

function stopClock(thread: Draft<ThreadData>, at: number): void {
  thread.workedMs = workedMs(thread, at);
  thread.workingSince = undefined;
}

function endAttempt(thread: Draft<ThreadData>, { at, report }: { at: number; report: Report }): void {
  thread.report = report;
  thread.endedAt = at;
  thread.backOff = undefined;
  stopClock(thread, at);
}

export const reduceThread = (current: ThreadData, event: ThreadEvent): ThreadData =>
  produce(current, (thread) => {
    switch (event.type) {
      case "thread.started":
        if (thread.transcript) thread.earlierTranscripts.push(thread.transcript);
        thread.transcript = event.transcript;
        thread.sessionId = event.sessionId;
        thread.startedAt = event.at;
        thread.workingSince = event.at;
        thread.launch = 1;
        break;
      case "thread.steered":
        thread.steers.push({ id: event.steerId, message: event.message });
        thread.steerIds.push(event.steerId);
        if (thread.question) thread.workingSince = event.at;
        thread.question = undefined;
        break;
      case "thread.steer_read":
        thread.steers = thread.steers.filter((steer) => steer.id !== event.steerId);
        break;
      case "thread.asked":
        thread.question = { text: event.question, number: ++thread.questions, reminded: false };
        stopClock(thread, event.at);
        break;
      case "thread.parent_reminded":
        if (thread.question) thread.question.reminded = true;
        break;
      case "thread.noted":
        thread.note = event.note;
        thread.notes++;
        break;
      case "thread.warned":
        thread.warned = true;
        break;
      case "thread.backed_off":
        thread.isProbing = undefined;
        thread.outage = withFailure(thread.outage, event);
        thread.backOff = {
          since: event.at,
          until: event.until,
          cause: event.cause,
          rateLimited: event.rateLimited,
          partial: event.partial,
        };
        stopClock(thread, event.at);
        break;
      case "thread.held":
        thread.heldMs += Math.max(0, event.until - Math.max(event.at, thread.heldUntil));
        thread.heldUntil = Math.max(event.until, thread.heldUntil);
        break;
      case "thread.suspended":
        thread.workingSince &&= Math.min(event.at, thread.workingSince + event.ms);
        break;
      case "thread.parent_switched":
        thread.parentModel = event.model;
        break;
      case "thread.retried":
        thread.isProbing = thread.backOff?.rateLimited;
        thread.backOff = undefined;
        thread.workingSince = event.at;
        thread.launch++;
        break;
      case "thread.fell_back":
        thread.isProbing = undefined;
        thread.spec.inheritsModel &&= event.model === thread.parentModel;
        thread.spec.model = event.model;
        thread.spec.fallbackModels = thread.spec.fallbackModels.filter((model) => model !== event.model);
        thread.outage = undefined;
        if (thread.launch > 0) thread.launch++;
        break;
      case "thread.rehosted":
        thread.rehosted = true;
        thread.question = undefined;
        thread.workingSince ??= event.at;
        thread.launch++;
        break;
      case "thread.stop_requested":
        thread.stop ??= { at: event.at, reason: event.reason, force: false, stuck: false };
        if (overrules(event.by, thread.stoppedBy)) {
          thread.stoppedBy = event.by;
          thread.stop.reason = event.reason;
        }
        thread.stop.force ||= event.force;
        break;
      case "thread.stuck":
        if (thread.stop) thread.stop.stuck = true;
        break;
      case "thread.completed":
        endAttempt(thread, event);
        // The report says that they came too late. Other endings keep them for a resume.
        thread.steers = [];
        break;
      case "thread.failed":
        endAttempt(thread, event);
        break;
      case "thread.stopped":
        endAttempt(thread, event);
        if (overrules(event.by, thread.stoppedBy)) thread.stoppedBy = event.by;
        break;
      case "thread.stop_confirmed":
        thread.stoppedBy = event.by;
        break;
      case "thread.rejoined":
        thread.goalId = event.goalId;
        break;
      case "thread.orphaned": {
        endAttempt(thread, event);
        const { attempt, sessionId, goalId, transcript, attemptTurns: turns } = thread;
        if (event.by === "crash" && thread.launch > 0 && transcript)
          thread.crash = { attempt, sessionId, goalId, transcript, turns };
        break;
      }
      case "thread.crash_settled":
        thread.crash = undefined;
        break;
      case "thread.resumed":
        thread.formerGoalId = thread.goalId ?? thread.formerGoalId;
        Object.assign(thread, beginAttempt(thread.attempt + 1, "task", event));
        thread.followUp = event.followUp ?? thread.followUp;
        if (event.model) Object.assign(thread.spec, { model: event.model, inheritsModel: undefined });
        break;
      case "thread.moved":
        Object.assign(thread.spec, { cwd: event.cwd, checkout: event.checkout });
        break;
      case "thread.closed":
        Object.assign(thread, { report: undefined, question: undefined, steers: [] });
        break;
      case "thread.spawned":
        break;
      default:
        event satisfies never;
    }
  });
