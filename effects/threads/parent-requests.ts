import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import type { FromHost, ParentRequest } from "../child/protocol.ts";
import type { Recorder } from "../files/recorder.ts";
import { hookedEvents, providerHooks, withHooks } from "../guards/provider-hooks.ts";
import type { Scope } from "../guards/run-handlers.ts";
import { admitCall, screenResult } from "../guards/tool-guards.ts";
import type { HostPool } from "../host-pool/pool.ts";
import type { HostHandle } from "../host-pool/process.ts";
import type { Store } from "../log/store.ts";
import { unlessAborted } from "../os/batches.ts";
import { messageOf, withoutControls } from "../os/text.ts";
import type { Clues } from "../providers/fault.ts";
import { gatherClues } from "../providers/fault.ts";
import { shareCache } from "../providers/share-cache.ts";
import { isReadOnly } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";
import type { CacheFills } from "./cache-fills.ts";
import { recordedModel } from "./choose-model.ts";
import { toolSupply } from "./choose-tools.ts";

type Session = Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;

interface Parts {
  session: Session;
  store: Store;
  pool: HostPool;
  recorder: Recorder;
  cacheFills: CacheFills;
}

/** What other extensions' handlers see of a thread. For a worktree, its folder is the one in the checkout. */
function scopeOf(
  { session, store }: Parts,
  threadId: string,
  signal: AbortSignal,
  own?: string,
): Scope & { thread: { name: string } } {
  const thread = store.state.threads.get(threadId);
  if (!thread) throw new Error("This thread is not on the current branch.");
  const { cwd, model, thinking: thinkingLevel } = thread.spec;
  const stop = { type: "interrupt", threadIds: [threadId], by: "user", reason: "An extension stopped it." } as const;
  const abort = session.lifetime.guard(() => store.dispatch(stop));
  return {
    signal,
    thread: {
      name: thread.name,
      context: { cwd: own ?? cwd, model: recordedModel(session, model), thinkingLevel, abort },
    },
  };
}

async function relay(session: Session, scope: Scope, request: ParentRequest & { kind: "model" }): Promise<unknown> {
  const { provider, id, context, options, sharing } = request;
  const { modelRegistry } = session.ctx;
  try {
    const model = modelRegistry.find(provider, id);
    if (!model) throw new Error(`The model ${provider}/${id} is not available any more.`);
    const hooks = hookedEvents(session).length > 0 ? providerHooks(session, scope) : undefined;
    const clues: Clues = {};
    const all = gatherClues({ ...(sharing ? shareCache(options, sharing) : options), signal: scope.signal }, clues);
    return { message: await modelRegistry.streamSimple(model, context, withHooks(all, hooks)).result(), clues };
  } catch (error) {
    return { message: fauxAssistantMessage("", { stopReason: "error", errorMessage: messageOf(error) }) };
  }
}

async function ask(
  { ctx, user }: Session,
  name: string,
  request: Extract<ParentRequest, { title: string }>,
  signal: AbortSignal,
): Promise<unknown> {
  const title = withoutControls(`Thread ${name}: ${request.title}`);
  if (request.kind === "select") {
    const shown = request.options.map(withoutControls);
    const choice = await user.dialog(title, (expiry) => ctx.ui.select(title, shown, { signal: expiry }), signal);
    return choice === undefined ? undefined : request.options[shown.indexOf(choice)];
  }
  if (request.kind === "confirm") return user.confirm(title, request.text, signal);
  return user.dialog(title, (expiry) => ctx.ui.input(title, withoutControls(request.text), { signal: expiry }), signal);
}

/** Does for a child what only the parent can: reach its guards, its own models, its record of the files, and the user. */
async function carryOut(
  parts: Parts,
  threadId: string,
  request: ParentRequest,
  withdrawn: AbortSignal,
): Promise<unknown> {
  const { session, recorder } = parts;
  if (request.kind === "mayRequest") return hookedEvents(session);
  if (request.kind === "fillCache") return parts.cacheFills.turnOf(request.key);
  if (request.kind === "write") {
    await recorder.open(
      request.spanId,
      { by: "goal", threadId },
      request.path === undefined ? undefined : [request.path],
    );
    return withdrawn.aborted ? recorder.close(request.spanId) : true;
  }
  const scope = scopeOf(parts, threadId, withdrawn, request.kind === "result" ? request.cwd : undefined);
  if (request.kind === "model") return relay(session, scope, request);

  // A reload takes the guards away in mid-answer, and the next instance asks its own.
  const { signal: reloaded } = session.lifetime;
  switch (request.kind) {
    case "call": {
      const { toolName } = request.call;
      if (!isReadOnly(toolName) && toolSupply(session).isDenied(toolName))
        return {
          reason: `Not run: the user has taken ${toolName} away from the parent, and so from you. Report what you have.`,
        };
      return unlessAborted(admitCall(session, scope, request.call), reloaded);
    }
    case "result":
      return unlessAborted(screenResult(session, scope, request.call, request.result), reloaded);
    case "providerHook": {
      const answer = providerHooks(session, scope)[request.hook](request.value as never);
      return unlessAborted(
        answer.then(
          (value) => ({ value }),
          (error: unknown) => ({ error: messageOf(error) }),
        ),
        reloaded,
      );
    }
    default:
      return ask(session, scope.thread.name, request, withdrawn);
  }
}

/** The requests that are under way, so that one can be called off when its child stops or its host dies. */
export class ParentRequests {
  readonly #parts: Parts;
  readonly #open = new Set<{ host: HostHandle; requestId: number; withdrawal: AbortController }>();
  #held: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Answers none until the returned function is called, or leaves them to the next instance. */
  hold(): () => undefined {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#held = promise;
    this.#parts.session.lifetime.onEnd(resolve);
    return () => void resolve();
  }

  async answer(host: HostHandle, message: FromHost & { type: "request" }): Promise<void> {
    const { session, pool } = this.#parts;
    const { requestId, threadId, request } = message;
    const open = { host, requestId, withdrawal: new AbortController() };
    const { signal } = open.withdrawal;
    this.#open.add(open);
    await this.#held;
    const isOver = session.lifetime.ended || signal.aborted;
    const value = isOver ? undefined : await carryOut(this.#parts, threadId, request, signal).catch(() => undefined);
    this.#open.delete(open);
    if (value === undefined && session.lifetime.ended && !signal.aborted) {
      // A reload has cut it short, not the user, so the next instance takes it up again.
      host.backlog.unshift(message);
      host.listener?.();
    } else pool.send(host, { type: "answer", requestId, value });
  }

  /** Calls off one of a host's requests, or all of them. */
  withdraw(host: HostHandle, requestId?: number): void {
    for (const request of this.#open) {
      if (request.host === host && (requestId ?? request.requestId) === request.requestId) request.withdrawal.abort();
    }
  }
}
