import type { Runtime } from "../../effects/runtime.ts";
import { isNested } from "../../effects/session.ts";
import { checkAllowed, chooseModel, modelKey, recordedModel } from "../../effects/threads/choose-model.ts";
import { toolSupply } from "../../effects/threads/choose-tools.ts";
import { confirmExpense } from "../../effects/threads/confirm-expense.ts";
import { newId, planSpawn, type SpawnItem } from "../../effects/threads/plan.ts";
import type { ThreadCommand } from "../../machines/decide-thread.ts";
import { Refusal } from "../../machines/decision.ts";
import { findThread } from "../../machines/find-thread.ts";
import type { Thread } from "../../machines/state.ts";
import type { Action, Result, Scene } from "./answer.ts";
import { doing } from "./describe.ts";
import type { ThreadRequest } from "./request.ts";
import { waitFor } from "./wait.ts";

const VALID_CALL = '{"action":"spawn","agent":"scout","task":"…"}';

function mayStart({ brokenRestrictions }: Runtime): Refusal | undefined {
  if (isNested()) return new Refusal("nested", "This Pi was started by a thread, and threads do not nest.");
  if (brokenRestrictions.length === 0) return undefined;
  return new Refusal(
    "bad_settings",
    `${brokenRestrictions.join(" ")} No thread starts until that is fixed and Pi is reloaded.`,
  );
}

/** The threads that a spawn describes. Its own fields are the defaults of its items, except those that name one thread. */
function itemsOf(request: ThreadRequest): SpawnItem[] | Refusal {
  const { task, tasks, chain, name: _name, ...shared } = request;
  const shapes = Object.entries({ task, tasks, chain }).flatMap(([shape, value]) => (value ? [shape] : []));
  if (shapes.length === 1) return (tasks ?? chain)?.map((item) => ({ ...shared, ...item })) ?? [request];
  const problem = shapes.length === 0 ? "A spawn needs" : `This spawn has ${shapes.join(" and ")}; give only`;
  return new Refusal("bad_shape", `${problem} one of task, tasks and chain, as in ${VALID_CALL}.`);
}

/** Records a spawn or a resume, and answers with the new threads or, if asked to wait, with their reports. */
async function begin(scene: Scene, command: ThreadCommand, ids: string[]): Promise<Result | Refusal> {
  const { runtime, request, caller } = scene;
  const { store, conductor } = runtime;
  if (caller.signal?.aborted) return new Refusal("aborted", "Nothing was started: the turn was aborted.");
  const decision = store.dispatch(command);
  if (decision instanceof Refusal) return decision;
  if (caller.byModel) conductor.adopt(ids);
  conductor.held = false;
  const threads = ids.flatMap((id) => store.state.threads.get(id) ?? []);
  const remarks = command.type === "spawn" ? [...new Set(threads.flatMap((thread) => thread.remarks))] : [];
  if (request.wait) {
    const result = await waitFor(scene, threads);
    return { ...result, text: [...remarks, result.text].join("\n"), looked: false };
  }
  const line = (thread: Thread): string =>
    `${thread.name} (${thread.id}): ${thread.status === "queued" ? `queued, ${doing(runtime, thread, Date.now())}` : "started"}`;
  return { text: [...threads.map(line), ...remarks].join("\n"), threads };
}

export const spawn: Action = async (scene) => {
  const { runtime, request, caller } = scene;
  const named = request.threadId ? findThread(runtime.store.state, request.threadId) : undefined;
  if (named && !(named instanceof Refusal) && [named.id, named.name].includes(request.threadId ?? "")) {
    return new Refusal("no_action", `Give an action: resume or steer for ${named.name}, or spawn for a new thread.`);
  }
  const items = mayStart(runtime) ?? itemsOf(request);
  if (items instanceof Refusal) return items;
  const threads = await planSpawn(runtime.session, {
    ...caller,
    items,
    chained: !!request.chain,
    agentScope: request.agentScope,
  });
  if (threads instanceof Refusal) return threads;
  const sharingWriters = threads.filter(({ spec }) => spec.access === "write" && !spec.worktreeId);
  if ((request.writerConcurrency ?? 1) > 1 && sharingWriters.length > 1) {
    return new Refusal(
      "needs_worktrees",
      'Writers in one checkout take turns. Add "isolation":"worktree", or leave out writerConcurrency.',
    );
  }
  return begin(
    scene,
    { type: "spawn", batch: newId(), threads },
    threads.map(({ threadId }) => threadId),
  );
};

/** Refuses to bring back a thread whose model or tools the user has since withdrawn. */
export async function checkRevival(runtime: Runtime, thread: Thread, keepsModel = true): Promise<Refusal | undefined> {
  const { session } = runtime;
  const denied = thread.spec.tools.filter(toolSupply(session).isDenied);
  if (denied.length > 0)
    return new Refusal(
      "tool_not_allowed",
      `${thread.name} uses ${denied.join(", ")}, which the parent itself is now denied.`,
    );
  const model = recordedModel(session, thread.spec.model);
  if (!keepsModel) return mayStart(runtime);
  if (!model)
    return new Refusal(
      "unknown_model",
      `${thread.name}'s model ${thread.spec.model} is gone. Resume it with another model.`,
    );
  return mayStart(runtime) ?? checkAllowed(session, model);
}

export async function resumeThreads(
  scene: Scene,
  threads: readonly Thread[],
  task: string | undefined,
): Promise<Result | Refusal> {
  const { runtime, request, caller } = scene;
  const choice = request.model ? await chooseModel(runtime.session, undefined, request) : undefined;
  if (choice instanceof Refusal) return choice;
  for (const thread of threads) {
    const model = recordedModel(runtime.session, thread.spec.model);
    const { thinking } = thread.spec;
    const refusal =
      (await checkRevival(runtime, thread, !choice)) ??
      (choice && caller.byModel
        ? await confirmExpense(runtime.session, { ...choice, thinking }, model && { model, thinking }, caller.signal)
        : undefined);
    if (refusal) return refusal;
  }
  const threadIds = threads.map(({ id }) => id);
  return begin(
    scene,
    { type: "resume", threadIds, batch: newId(), task, model: choice && modelKey(choice.model) },
    threadIds,
  );
}
