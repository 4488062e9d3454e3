import type { NormalizedBuildSystemPromptOptions } from "@earendil-works/pi-coding-agent";
import { roleList } from "../roles/role-list.ts";
import { offersThreads, oncePerSession, type Uses } from "../session/session.ts";
import { approvedGuidance } from "./guidance.ts";

const CONCISE = "Lead with the result. Skip preamble and recaps; keep code, paths and errors exact.";

/** Fixed for the session: a prompt that changed would be billed in full again. */
const rolesOf = oncePerSession(roleList);

/** Adds Weft's constant lines, and the user's personal guidance, to a run's system prompt. */
export async function extendSystemPrompt(
  session: Uses<"ctx" | "settings" | "user">,
  options: NormalizedBuildSystemPromptOptions,
  threadTool: string,
): Promise<void> {
  const roles = offersThreads(session.settings) && options.selectedTools.includes(threadTool) ? rolesOf(session) : "";
  options.sections.weft = [session.settings.concise ? CONCISE : "", roles].filter(Boolean).join("\n");
  const personal = await approvedGuidance(session);
  if (personal) options.contextFiles = [...options.contextFiles, personal];
}
