import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { requestFromParent, send } from "./channel.ts";
import type { ParentRequest } from "./protocol.ts";

/** The UI of a child's extensions: dialogs and notices go to the user through the parent, and the rest nowhere. */
export function childUi(silent: ExtensionUIContext, threadId: string, stopped: AbortSignal): ExtensionUIContext {
  const ask = (request: ParentRequest, { signal, timeout }: ExtensionUIDialogOptions = {}): Promise<unknown> => {
    const signals = [stopped, signal, timeout ? AbortSignal.timeout(timeout) : undefined];
    return requestFromParent(threadId, request, AbortSignal.any(signals.filter((one) => one !== undefined)));
  };
  const asText = (answer: unknown): string | undefined => (typeof answer === "string" ? answer : undefined);
  return {
    ...silent,
    select: async (title, options, settings) => asText(await ask({ kind: "select", title, options }, settings)),
    confirm: async (title, text, settings) => (await ask({ kind: "confirm", title, text }, settings)) === true,
    input: async (title, text = "", settings) => asText(await ask({ kind: "input", title, text }, settings)),
    notify: (text, level = "info") => send({ type: "notice", threadId, text: clip(text, LIMITS.causeChars), level }),
  };
}
