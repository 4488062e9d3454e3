import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Range } from "../../effects/files/history.ts";
import type { CallMarks } from "../../effects/log/calls.ts";
import { receiptFor } from "../../effects/log/facts.ts";
import type { Receipt } from "../../effects/log/names.ts";
import { messagesText, reportText } from "../../effects/parent/report-text.ts";
import { setSequential } from "../../effects/pi/live-session.ts";
import { newId } from "../../effects/threads/plan.ts";
import { wholeReport } from "../../effects/threads/reports.ts";
import { searchRoles } from "../../effects/threads/role-list.ts";
import { Refusal } from "../../machines/decision.ts";
import { isFromThread, reportSlot } from "../../machines/outbox.ts";
import {
  hasUnmergedWork,
  isFinished,
  isOpen,
  openThreads,
  type Thread,
  type ThreadMessage,
} from "../../machines/state.ts";
import { isAwaited } from "../../machines/thread/decide.ts";
import { findThread } from "../../machines/thread/find.ts";
import { awaitsAnswer, runnable } from "../../machines/thread/resume.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, head } from "../../reducers/text.ts";
import { threadDetails, threadLine, threadList } from "../views/thread-text.ts";
import type { Action, ActionContext, Caller, Result, Threads } from "./action-context.ts";
import { diff } from "./diff-action.ts";
import { merge } from "./merge-action.ts";
import { resumeThreads, spawn } from "./start-actions.ts";
import type { ActionName, ThreadRequest } from "./thread-schema.ts";
import { takeMessages, waitFor } from "./wait-action.ts";

export interface ThreadDetails extends Partial<Receipt>, CallMarks {
  threadIds?: string[];
}

/** `code` is a stable word for scripts. */
export interface Answer {
  ok: boolean;
  code: string;
  message: string;
  details?: ThreadDetails;
  range?: Range;
}

/** A safe stop that has no tool to wait for takes a moment, and its partial report is worth that moment. */
const STOP_WAIT_MS = 1000;

type Outcome = ReturnType<Action>;

const names = (threads: readonly Thread[]): string => clip(threads.map(({ name }) => name).join(", "), 1000);
const everyThread = ({ store }: ActionContext): Thread[] => [...store.state.threads.values()];

/** An action on the named thread, or, if `all` is allowed and asked for, on several. A name wins over `all`, which may be filler. */
function targeted(
  one: (context: ActionContext, thread: Thread) => Outcome,
  all?: (context: ActionContext) => Outcome,
): Action {
  return (context) => {
    const { action, threadId } = context.request;
    const wantsAll = threadId
      ? ["all", "*"].includes(threadId.toLowerCase())
      : context.request.all || action === "wait";
    if (all && wantsAll) return all(context);
    if (!threadId)
      return new Refusal(
        "no_target",
        `${action} needs threadId${all ? " or all:true" : ""}, as in {"action":"${action}","threadId":"scout"}.`,
      );
    const thread = findThread(context.store.state, threadId);
    return thread instanceof Refusal ? thread : one(context, thread);
  };
}

function collectOne(context: ActionContext, thread: Thread): Result | Refusal {
  const { store, session, wording, request } = context;
  const { offset = 0 } = request;
  if (!thread.report)
    return { text: `No report to collect. ${threadLine(context, thread)}`, threads: [thread], looked: true };
  const whole = offset > 0 ? wholeReport(thread) : thread.report.text;
  if (offset > 0 && offset >= whole.length) {
    return new Refusal(
      "bad_offset",
      `Only ${whole.length} characters of this report are kept, so there is nothing at offset ${offset}.`,
    );
  }
  const messages = takeMessages(
    context,
    ({ kind, thread: from }) => offset === 0 && kind === "report" && reportSlot(from) === reportSlot(thread),
  );
  const page = head(whole.slice(offset), session.settings.threads.maxReportChars).toWellFormed();
  const text = reportText(store.state, messages[0]?.thread ?? thread, page, offset, wording);
  return { text, threads: [thread], messages, looked: true };
}

/** The unread reports, or else the latest again. */
function collectAll(context: ActionContext): Result {
  const { store, wording } = context;
  const messages = takeMessages(context, ({ kind }) => kind === "report");
  const again = (thread: Thread): ThreadMessage => ({
    id: reportSlot(thread),
    kind: "report",
    thread,
    text: thread.report?.text ?? "",
  });
  const shown =
    messages.length > 0
      ? messages
      : everyThread(context).filter(isFinished).slice(-LIMITS.listedDoneThreads).map(again);
  const text = messagesText(store.state, shown, wording) || "No thread has a report.";
  return { text, threads: shown.map(({ thread }) => thread), messages, looked: true };
}

function inspect(context: ActionContext, thread: Thread): Result | Refusal {
  const report = thread.report && collectOne(context, thread);
  if (report instanceof Refusal) return report;
  return {
    ...report,
    text: [threadDetails(context, thread), report?.text].filter(Boolean).join("\n"),
    threads: [thread],
    looked: true,
  };
}

function steer(context: ActionContext, thread: Thread): Outcome {
  const { message } = context.request;
  if (!message)
    return new Refusal(
      "no_message",
      `steer needs a message, as in {"action":"steer","threadId":"${thread.name}","message":"…"}.`,
    );
  if (awaitsAnswer(thread, context.caller.byModel ? "parent" : "user"))
    return resumeThreads(context, [thread], `The answer to your question: ${message}`);
  const decision = context.store.dispatch({ type: "steer", threadId: thread.id, steerId: newId(), message });
  if (decision instanceof Refusal) return decision;
  const when = thread.question
    ? "as the answer"
    : thread.status === "queued"
      ? "when it starts"
      : "before its next request";
  return { text: `Queued for ${thread.name}, which reads it ${when}.` };
}

async function interrupt(context: ActionContext, threads: readonly Thread[]): Promise<Result | Refusal> {
  const { store, request, caller } = context;
  const open = threads.filter(isOpen);
  const reason = `${caller.byModel ? "The parent" : "The user"} ${request.force ? "killed" : "interrupted"} it.`;
  const decision = store.dispatch({
    type: "interrupt",
    threadIds: threads.map(({ id }) => id),
    by: caller.byModel ? "parent" : "user",
    reason,
    force: request.force === true,
  });
  if (decision instanceof Refusal) return decision;
  if (open.length > 0) return { ...(await waitFor(context, open, STOP_WAIT_MS)), looked: false };
  const kept = threads.filter(({ id }) => decision.some((event) => "threadId" in event && event.threadId === id));
  if (kept.length > 0) return { text: `Stopped already, and will not come back with the goal: ${names(kept)}.` };
  const [only, ...others] = threads;
  return { text: only && others.length === 0 ? threadLine(context, only) : "No thread is running.", looked: true };
}

function resumeAll(context: ActionContext): Outcome {
  const unfinished = runnable(
    context.store.state,
    everyThread(context).filter(
      (thread) => isFinished(thread) && thread.status !== "done" && thread.purpose === "task",
    ),
  );
  if (unfinished.length === 0)
    return new Refusal(
      "nothing_to_resume",
      "No thread is stopped, failed or orphaned and able to go on. Name a done thread to give it more work.",
    );
  return resumeThreads(context, unfinished, context.request.task);
}

function close({ store }: ActionContext, threads: readonly Thread[]): Result | Refusal {
  const decision = store.dispatch({ type: "close", threadIds: threads.map(({ id }) => id) });
  if (decision instanceof Refusal) return decision;
  const unmerged = threads.filter((thread) => hasUnmergedWork(store.state, thread));
  const kept =
    unmerged.length > 0
      ? ` The worktrees of ${names(unmerged)} hold unmerged work. They are kept, and can still be merged or resumed.`
      : "";
  return {
    text: threads.length > 0 ? `Closed ${names(threads)}.${kept}` : "No thread is finished.",
    looked: decision.length === 0,
  };
}

const waitAll = (context: ActionContext): Outcome => {
  const unread = context.loop
    .unread()
    .filter(isFromThread)
    .map(({ thread }) => thread);
  return waitFor(context, [...unread, ...openThreads(context.store.state)]);
};

const HANDLERS: Record<ActionName, Action> = {
  spawn,
  list: (context) => ({ text: threadList(context), looked: true }),
  roles: async ({ session, request }) => ({ text: await searchRoles(session, request.message, request.offset) }),
  inspect: targeted(inspect),
  wait: targeted((context, thread) => waitFor(context, [thread]), waitAll),
  steer: targeted(steer),
  interrupt: targeted(
    (context, thread) => interrupt(context, [thread]),
    (context) => interrupt(context, everyThread(context)),
  ),
  collect: targeted(collectOne, collectAll),
  resume: targeted((context, thread) => resumeThreads(context, [thread], context.request.task), resumeAll),
  diff: targeted(diff),
  merge: targeted(merge),
  close: targeted(
    (context, thread) => close(context, [thread]),
    (context) =>
      close(
        context,
        everyThread(context).filter((thread) => isFinished(thread) && !isAwaited(context.store.state, thread)),
      ),
  ),
};

/** Carries out a request. The tool, the slash command and the panel all come through here. */
export async function perform(
  session: ActionContext["session"],
  { store, loop, monitor, wording, recorder, worktrees }: Threads,
  request: ThreadRequest,
  caller: Caller,
): Promise<Answer> {
  store.sync();
  const result = await HANDLERS[request.action]({
    session,
    store,
    loop,
    monitor,
    wording,
    recorder,
    worktrees,
    request,
    caller,
  });
  if (result instanceof Refusal) return { ok: false, code: result.code, message: result.message };
  const { text, threads = [], messages = [], looked, range } = result;
  const details = {
    threadIds: [...new Set(threads.map(({ id }) => id))],
    ...receiptFor(messages),
    statusRead: looked === true,
  };
  return { ok: true, code: "ok", message: text, details, range };
}

/** The calls of a response run side by side, unless one is a merge: those after it must see the merged files. */
export function orderMerges(pi: ExtensionAPI, threadTool: string): void {
  pi.on("message_end", ({ message }) => {
    const calls = message.role === "assistant" ? message.content.filter((block) => block.type === "toolCall") : [];
    const own = calls.filter(({ name }) => name === threadTool);
    const hasMerge = own.some((call) => String(call.arguments.action).trim().toLowerCase() === "merge");
    if (own.length > 0 && calls.length > 1) setSequential(pi, threadTool, hasMerge);
  });
}
