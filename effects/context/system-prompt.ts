import type { NormalizedBuildSystemPromptOptions } from "@earendil-works/pi-coding-agent";
import type { Uses } from "../session/session.ts";
import { approvedGuidance } from "./guidance.ts";

const CONCISE = "Lead with the result. Skip preamble and recaps; keep code, paths and errors exact.";

/** Adds Weft's constant lines, and the user's personal guidance, to a run's system prompt. */
export async function extendSystemPrompt(
  session: Uses<"ctx" | "settings" | "user">,
  options: NormalizedBuildSystemPromptOptions,
  roles: string,
): Promise<void> {
  options.sections.weft = [session.settings.concise ? CONCISE : "", roles].filter(Boolean).join("\n");
  const personal = await approvedGuidance(session);
  if (personal) options.contextFiles = [...options.contextFiles, personal];
}
