import { modelKey } from "../../effects/pi/models.ts";
import { checkPriced } from "../../effects/providers/prices.ts";
import { chooseModel, recordedModel } from "../../effects/threads/choose-model.ts";
import { confirmExpense } from "../../effects/threads/confirm-expense.ts";
import { newId, planSpawn, type SpawnItem } from "../../effects/threads/plan.ts";
import { checkDelegation, checkRevival } from "../../effects/threads/preconditions.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Thread } from "../../machines/state.ts";
import { activeGoal } from "../../machines/state.ts";
import type { ThreadCommand } from "../../machines/thread/decide.ts";
import { findThread } from "../../machines/thread/find.ts";
import { doing } from "../views/thread-text.ts";
import type { Action, ActionContext, Result } from "./action-context.ts";
import type { ThreadRequest } from "./thread-schema.ts";
import { waitFor } from "./wait-action.ts";

const VALID_CALL = '{"action":"spawn","agent":"scout","task":"…"}';

/** The threads that a spawn describes. Its own fields are the defaults of its items, except those that name one thread. */
function itemsOf(request: ThreadRequest): SpawnItem[] | Refusal {
  const { task, tasks, chain, name: _name, ...shared } = request;
  const shapes = Object.entries({ task, tasks, chain }).flatMap(([shape, value]) => (value ? [shape] : []));
  if (shapes.length === 1) return (tasks ?? chain)?.map((item) => ({ ...shared, ...item })) ?? [request];
  const problem = shapes.length === 0 ? "A spawn needs" : `This spawn has ${shapes.join(" and ")}; give only`;
  return new Refusal("bad_shape", `${problem} one of task, tasks and chain, as in ${VALID_CALL}.`);
}

const checkPricedKey = ({ session, store }: ActionContext, key: string): Refusal | undefined =>
  checkPriced(activeGoal(store.state)?.options, recordedModel(session, key));

/** Records a spawn or a resume, and answers with the new threads or, if asked to wait, with their reports. */
async function begin(context: ActionContext, command: ThreadCommand, ids: string[]): Promise<Result | Refusal> {
  const { store, loop, request, caller } = context;
  if (caller.signal?.aborted) return new Refusal("aborted", "Nothing was started: the turn was aborted.");
  const decision = store.dispatch(command);
  if (decision instanceof Refusal) return decision;
  loop.send(caller.byModel ? { type: "threadsStarted", threadIds: ids } : { type: "release" });
  const threads = ids.flatMap((id) => store.state.threads.get(id) ?? []);
  const remarks = command.type === "spawn" ? [...new Set(threads.flatMap((thread) => thread.remarks))] : [];
  if (request.wait) {
    const result = await waitFor(context, threads);
    return { ...result, text: [...remarks, result.text].join("\n"), looked: false };
  }
  const line = (thread: Thread): string =>
    `${thread.name} (${thread.id}): ${thread.status === "queued" ? `queued, ${doing(context, thread, Date.now())}` : "started"}`;
  return { text: [...threads.map(line), ...remarks].join("\n"), threads };
}

export const spawn: Action = async (context) => {
  const { session, store, request, caller } = context;
  const named = request.threadId ? findThread(store.state, request.threadId) : undefined;
  if (named && !(named instanceof Refusal) && [named.id, named.name].includes(request.threadId ?? "")) {
    return new Refusal("no_action", `Give an action: resume or steer for ${named.name}, or spawn for a new thread.`);
  }
  const items = checkDelegation(session) ?? itemsOf(request);
  if (items instanceof Refusal) return items;
  const threads = await planSpawn(session, {
    ...caller,
    items,
    chained: !!request.chain,
    agentScope: request.agentScope,
  });
  if (threads instanceof Refusal) return threads;
  const unpriced = (key: string): Refusal | undefined => checkPricedKey(context, key);
  const refusal = threads.map(({ spec }) => unpriced(spec.model)).find(Boolean);
  if (refusal) return refusal;
  for (const { spec } of threads) spec.fallbackModels = spec.fallbackModels.filter((key) => !unpriced(key));
  const sharingWriters = threads.filter(({ spec }) => spec.access === "write" && !spec.worktreeId);
  if ((request.writerConcurrency ?? 1) > 1 && sharingWriters.length > 1) {
    return new Refusal(
      "needs_worktrees",
      'Writers in one checkout take turns. Add "isolation":"worktree", or leave out writerConcurrency.',
    );
  }
  return begin(
    context,
    { type: "spawn", batch: newId(), threads },
    threads.map(({ threadId }) => threadId),
  );
};

export async function resumeThreads(
  context: ActionContext,
  threads: readonly Thread[],
  task: string | undefined,
): Promise<Result | Refusal> {
  const { session, request, caller } = context;
  const choice = request.model ? await chooseModel(session, undefined, request) : undefined;
  if (choice instanceof Refusal) return choice;
  for (const thread of threads) {
    const model = recordedModel(session, thread.spec.model);
    const { thinking } = thread.spec;
    const refusal =
      (await checkRevival(session, thread, !choice)) ??
      checkPricedKey(context, choice ? modelKey(choice.model) : thread.spec.model) ??
      (choice && caller.byModel
        ? await confirmExpense(session, { ...choice, thinking }, model && { model, thinking }, caller.signal)
        : undefined);
    if (refusal) return refusal;
  }
  const threadIds = threads.map(({ id }) => id);
  return begin(
    context,
    { type: "resume", threadIds, batch: newId(), task, model: choice && modelKey(choice.model) },
    threadIds,
  );
}
