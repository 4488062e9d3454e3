import { lettersText, reportText } from "../../effects/parent/report-text.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { newId } from "../../effects/threads/plan.ts";
import { wholeReport } from "../../effects/threads/reports.ts";
import { isAwaited } from "../../machines/decide-thread.ts";
import { Refusal } from "../../machines/decision.ts";
import { findThread } from "../../machines/find-thread.ts";
import {
  hasUnmergedWork,
  isFinished,
  isOpen,
  openThreads,
  reportId,
  type Thread,
  type ThreadLetter,
} from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, head } from "../../reducers/text.ts";
import type { Action, Answer, Caller, Result, Scene } from "./answer.ts";
import { threadDossier, threadLine, threadList } from "./describe.ts";
import { mergeThread } from "./merge.ts";
import type { ThreadRequest } from "./request.ts";
import { resumeThreads, spawn } from "./start.ts";
import { takeLetters, unreadLetters, waitFor } from "./wait.ts";

/** A safe stop that has no tool to wait for takes a moment, and its partial report is worth that moment. */
const STOP_WAIT_MS = 1000;

type Outcome = ReturnType<Action>;

const names = (threads: readonly Thread[]): string => clip(threads.map(({ name }) => name).join(", "), 1000);
const everyThread = ({ runtime }: Scene): Thread[] => [...runtime.store.state.threads.values()];

/** An action on the named thread, or, if `all` is allowed and asked for, on several. A name wins over `all`, which may be filler. */
function targeted(one: (scene: Scene, thread: Thread) => Outcome, all?: (scene: Scene) => Outcome): Action {
  return (scene) => {
    const { action, threadId } = scene.request;
    const wantsAll = threadId ? ["all", "*"].includes(threadId.toLowerCase()) : scene.request.all || action === "wait";
    if (all && wantsAll) return all(scene);
    if (!threadId)
      return new Refusal(
        "no_target",
        `${action} needs threadId${all ? " or all:true" : ""}, as in {"action":"${action}","threadId":"scout"}.`,
      );
    const thread = findThread(scene.runtime.store.state, threadId);
    return thread instanceof Refusal ? thread : one(scene, thread);
  };
}

function collectOne(scene: Scene, thread: Thread): Result | Refusal {
  const { runtime, request } = scene;
  const { offset = 0 } = request;
  if (!thread.report)
    return { text: `No report to collect. ${threadLine(runtime, thread)}`, threads: [thread], looked: true };
  const whole = offset > 0 ? wholeReport(thread) : thread.report.text;
  if (offset > 0 && offset >= whole.length) {
    return new Refusal(
      "bad_offset",
      `Only ${whole.length} characters of this report are kept, so there is nothing at offset ${offset}.`,
    );
  }
  const letters = takeLetters(scene, ({ id }) => offset === 0 && id === reportId(thread));
  const page = head(whole.slice(offset), runtime.session.settings.threads.maxReportChars).toWellFormed();
  const text = reportText(runtime.store.state, letters[0]?.thread ?? thread, page, offset, runtime.wording);
  return { text, threads: [thread], letters, looked: true };
}

/** The unread reports, or else the latest again. */
function collectAll(scene: Scene): Result {
  const { runtime } = scene;
  const letters = takeLetters(scene, ({ kind }) => kind === "report");
  const again = (thread: Thread): ThreadLetter => ({
    id: reportId(thread),
    kind: "report",
    thread,
    text: thread.report?.text ?? "",
  });
  const shown =
    letters.length > 0 ? letters : everyThread(scene).filter(isFinished).slice(-LIMITS.listedDoneThreads).map(again);
  const text = lettersText(runtime.store.state, shown, runtime.wording) || "No thread has a report.";
  return { text, threads: shown.map(({ thread }) => thread), letters, looked: true };
}

function inspect(scene: Scene, thread: Thread): Result | Refusal {
  const report = thread.report && collectOne(scene, thread);
  if (report instanceof Refusal) return report;
  return {
    ...report,
    text: [threadDossier(scene.runtime, thread), report?.text].filter(Boolean).join("\n"),
    threads: [thread],
    looked: true,
  };
}

function steer(scene: Scene, thread: Thread): Outcome {
  const { message } = scene.request;
  if (!message)
    return new Refusal(
      "no_message",
      `steer needs a message, as in {"action":"steer","threadId":"${thread.name}","message":"…"}.`,
    );
  // A question outlives its process, and the answer brings the thread back.
  if (isFinished(thread) && thread.question)
    return resumeThreads(scene, [thread], `The answer to your question: ${message}`);
  const decision = scene.runtime.store.dispatch({ type: "steer", threadId: thread.id, steerId: newId(), message });
  if (decision instanceof Refusal) return decision;
  const when = thread.question
    ? "as the answer"
    : thread.status === "queued"
      ? "when it starts"
      : "before its next request";
  return { text: `Queued for ${thread.name}, which reads it ${when}.` };
}

async function interrupt(scene: Scene, threads: readonly Thread[]): Promise<Result | Refusal> {
  const { runtime, request, caller } = scene;
  const open = threads.filter(isOpen);
  if (open.length === 0)
    return {
      text: threads.map((thread) => threadLine(runtime, thread)).join("\n") || "No thread is running.",
      looked: true,
    };
  const reason = `${caller.byModel ? "The parent" : "The user"} ${request.force ? "killed" : "interrupted"} it.`;
  const decision = runtime.store.dispatch({
    type: "interrupt",
    threadIds: open.map(({ id }) => id),
    reason,
    force: request.force === true,
  });
  return decision instanceof Refusal ? decision : { ...(await waitFor(scene, open, STOP_WAIT_MS)), looked: false };
}

function resumeAll(scene: Scene): Outcome {
  const unfinished = everyThread(scene).filter((thread) => isFinished(thread) && thread.status !== "done");
  if (unfinished.length === 0)
    return new Refusal(
      "nothing_to_resume",
      "No thread is stopped, failed or orphaned. Name a done thread to give it more work.",
    );
  return resumeThreads(scene, unfinished, scene.request.task);
}

function close({ runtime }: Scene, threads: readonly Thread[]): Result | Refusal {
  const decision = runtime.store.dispatch({ type: "close", threadIds: threads.map(({ id }) => id) });
  if (decision instanceof Refusal) return decision;
  const unmerged = threads.filter((thread) => hasUnmergedWork(runtime.store.state, thread));
  const kept = unmerged.length > 0 ? ` The worktrees of ${names(unmerged)} are kept, and can still be merged.` : "";
  return {
    text: threads.length > 0 ? `Closed ${names(threads)}.${kept}` : "No thread is finished.",
    looked: decision.length === 0,
  };
}

const waitAll = (scene: Scene): Outcome => {
  const unread = unreadLetters(scene.runtime).map(({ thread }) => thread);
  return waitFor(scene, [...unread, ...openThreads(scene.runtime.store.state)]);
};

const ACTIONS: Record<ThreadRequest["action"], Action> = {
  spawn,
  list: ({ runtime }) => ({ text: threadList(runtime), looked: true }),
  inspect: targeted(inspect),
  wait: targeted((scene, thread) => waitFor(scene, [thread]), waitAll),
  steer: targeted(steer),
  interrupt: targeted(
    (scene, thread) => interrupt(scene, [thread]),
    (scene) => interrupt(scene, openThreads(scene.runtime.store.state)),
  ),
  collect: targeted(collectOne, collectAll),
  resume: targeted((scene, thread) => resumeThreads(scene, [thread], scene.request.task), resumeAll),
  merge: targeted(mergeThread),
  close: targeted(
    (scene, thread) => close(scene, [thread]),
    (scene) =>
      close(
        scene,
        everyThread(scene).filter((thread) => isFinished(thread) && !isAwaited(scene.runtime.store.state, thread)),
      ),
  ),
};

/** Carries out a request. The tool, the slash command and the panel all come through here. */
export async function perform(runtime: Runtime, request: ThreadRequest, caller: Caller): Promise<Answer> {
  runtime.store.sync();
  const result = await ACTIONS[request.action]({ runtime, request, caller });
  if (result instanceof Refusal) return { ok: false, code: result.code, message: result.message };
  const { text, threads = [], letters = [], looked, patient } = result;
  const details = {
    threadIds: [...new Set(threads.map(({ id }) => id))],
    weftDelivered: letters.map(({ id }) => id),
    statusRead: looked === true,
    resultVaries: true,
    patient: looked && patient,
  };
  return { ok: true, code: "ok", message: text, details };
}
