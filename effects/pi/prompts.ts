import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { liveSession } from "./live-session.ts";

interface Preparing {
  _preparePrompt?(text: string, options: { source: "extension" }): Promise<{ text: string } | undefined>;
}

export const canExpandPrompts = (pi: ExtensionAPI): boolean =>
  !!(liveSession(pi) as Preparing | undefined)?._preparePrompt;

/** Expands the skill or template that `text` starts with. Pi does that only for a prompt that it then sends. */
export async function expandPrompt(pi: ExtensionAPI, text: string): Promise<string | undefined> {
  return (await (liveSession(pi) as Preparing | undefined)?._preparePrompt?.(text, { source: "extension" }))?.text;
}

/** Pi drops the images that come with a command. The returned function gives those of the latest prompt, once. */
export function keepCommandImages(pi: ExtensionAPI, until: AbortSignal): () => ImageContent[] {
  const session = liveSession(pi);
  let images: ImageContent[] = [];
  if (session) {
    const { prompt } = session;
    session.prompt = (text, options) => {
      images = text.startsWith("/") ? [...(options?.images ?? [])] : [];
      return prompt.call(session, text, options);
    };
    // The session outlives a reload.
    until.addEventListener("abort", () => Object.assign(session, { prompt }));
  }
  return () => images.splice(0);
}
