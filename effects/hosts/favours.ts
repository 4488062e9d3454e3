import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import type { Favour, FromHost } from "../host/protocol.ts";
import { messageOf, type Session, withoutControls } from "../session.ts";
import type { HostPool } from "./host-pool.ts";
import type { HostHandle } from "./host-process.ts";

/** Does for a child what only the parent can: reach its own models, and the user. */
async function grantFavour(
  session: Session,
  threadName: string,
  favour: Favour,
  signal: AbortSignal,
): Promise<unknown> {
  const { ctx } = session;
  if (favour.kind === "model") {
    const { provider, id, context, options } = favour;
    try {
      const model = ctx.modelRegistry.find(provider, id);
      if (!model) throw new Error(`The model ${provider}/${id} is not available any more.`);
      return await ctx.modelRegistry.streamSimple(model, context, { ...options, signal }).result();
    } catch (error) {
      return fauxAssistantMessage("", { stopReason: "error", errorMessage: messageOf(error) });
    }
  }
  const title = withoutControls(`Thread ${threadName}: ${favour.title}`);
  if (favour.kind === "select") {
    const shown = favour.options.map(withoutControls);
    const choice = await session.dialog((expiry) => ctx.ui.select(title, shown, { signal: expiry }), signal);
    return choice === undefined ? undefined : favour.options[shown.indexOf(choice)];
  }
  if (favour.kind === "confirm") return session.confirm(title, favour.text, signal);
  return session.dialog((expiry) => ctx.ui.input(title, withoutControls(favour.text), { signal: expiry }), signal);
}

/** The favours that are under way, so that one can be called off when its child stops or its host dies. */
export class FavourDesk {
  readonly #session: Session;
  readonly #pool: HostPool;
  readonly #open = new Set<{ host: HostHandle; favourId: number; withdrawal: AbortController }>();

  constructor(session: Session, pool: HostPool) {
    this.#session = session;
    this.#pool = pool;
  }

  async grant(host: HostHandle, threadName: string, message: FromHost & { type: "favour" }): Promise<void> {
    const { favourId, favour } = message;
    const request = { host, favourId, withdrawal: new AbortController() };
    this.#open.add(request);
    const value = await grantFavour(this.#session, threadName, favour, request.withdrawal.signal).catch(
      () => undefined,
    );
    this.#open.delete(request);
    if (value === undefined && this.#session.closed && !request.withdrawal.signal.aborted) {
      // A reload closed the dialog, not the user, so the next instance asks again.
      host.backlog.unshift(message);
      host.listener?.();
    } else this.#pool.send(host, { type: "answer", favourId, value });
  }

  /** Calls off one of a host's favours, or all of them. */
  withdraw(host: HostHandle, favourId?: number): void {
    for (const request of this.#open) {
      if (request.host === host && (favourId ?? request.favourId) === request.favourId) request.withdrawal.abort();
    }
  }
}
