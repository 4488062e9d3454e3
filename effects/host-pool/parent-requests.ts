import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import type { FromHost, ParentRequest } from "../child/protocol.ts";
import { messageOf, withoutControls } from "../os/text.ts";
import type { Uses } from "../session/session.ts";
import type { HostPool } from "./pool.ts";
import type { HostHandle } from "./process.ts";

/** Does for a child what only the parent can: reach its own models, and the user. */
async function carryOut(
  { ctx, user }: Uses<"ctx" | "user">,
  threadName: string,
  request: Exclude<ParentRequest, { kind: "write" }>,
  signal: AbortSignal,
): Promise<unknown> {
  if (request.kind === "mayRequest") return true;
  if (request.kind === "model") {
    const { provider, id, context, options } = request;
    try {
      const model = ctx.modelRegistry.find(provider, id);
      if (!model) throw new Error(`The model ${provider}/${id} is not available any more.`);
      return await ctx.modelRegistry.streamSimple(model, context, { ...options, signal }).result();
    } catch (error) {
      return fauxAssistantMessage("", { stopReason: "error", errorMessage: messageOf(error) });
    }
  }
  const title = withoutControls(`Thread ${threadName}: ${request.title}`);
  if (request.kind === "select") {
    const shown = request.options.map(withoutControls);
    const choice = await user.dialog((expiry) => ctx.ui.select(title, shown, { signal: expiry }), signal);
    return choice === undefined ? undefined : request.options[shown.indexOf(choice)];
  }
  if (request.kind === "confirm") return user.confirm(title, request.text, signal);
  return user.dialog((expiry) => ctx.ui.input(title, withoutControls(request.text), { signal: expiry }), signal);
}

/** Resolves when the thread may write. */
type BeforeWrite = (
  threadId: string,
  request: ParentRequest & { kind: "write" },
  withdrawn: AbortSignal,
) => Promise<unknown>;

/** The requests that are under way, so that one can be called off when its child stops or its host dies. */
export class ParentRequests {
  readonly #session: Uses<"ctx" | "lifetime" | "user">;
  readonly #pool: HostPool;
  readonly #beforeWrite: BeforeWrite;
  readonly #open = new Set<{ host: HostHandle; requestId: number; withdrawal: AbortController }>();

  constructor(session: Uses<"ctx" | "lifetime" | "user">, pool: HostPool, beforeWrite: BeforeWrite) {
    this.#beforeWrite = beforeWrite;
    this.#session = session;
    this.#pool = pool;
  }

  async answer(host: HostHandle, threadName: string, message: FromHost & { type: "request" }): Promise<void> {
    const { requestId, request } = message;
    const open = { host, requestId, withdrawal: new AbortController() };
    this.#open.add(open);
    const { signal } = open.withdrawal;
    const answering =
      request.kind === "write"
        ? this.#beforeWrite(message.threadId, request, signal)
        : carryOut(this.#session, threadName, request, signal);
    const value = await answering.catch(() => undefined);
    this.#open.delete(open);
    if (value === undefined && this.#session.lifetime.ended && !open.withdrawal.signal.aborted) {
      // A reload closed the dialog, not the user, so the next instance asks again.
      host.backlog.unshift(message);
      host.listener?.();
    } else this.#pool.send(host, { type: "answer", requestId, value });
  }

  /** Calls off one of a host's requests, or all of them. */
  withdraw(host: HostHandle, requestId?: number): void {
    for (const request of this.#open) {
      if (request.host === host && (requestId ?? request.requestId) === request.requestId) request.withdrawal.abort();
    }
  }
}
