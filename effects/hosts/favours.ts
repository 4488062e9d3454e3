import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import type { Favour } from "../host/protocol.ts";
import { messageOf, type Session, withoutControls } from "../session.ts";

/** Does for a child what only the parent can: reach its own models, and the user. */
export async function grantFavour(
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
