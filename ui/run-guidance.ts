import type { NormalizedBuildSystemPromptOptions } from "@earendil-works/pi-coding-agent";
import { approvedGuidance } from "../effects/guidance.ts";
import { roleList } from "../effects/roles/role-list.ts";
import { oncePerSession } from "../effects/session.ts";
import type { Weft } from "./weft.ts";

const CONCISE = "Lead with the result. Skip preamble and recaps; keep code, paths and errors exact.";

/** Fixed for the session: a prompt that changed would be billed in full again. */
const rolesOf = oncePerSession(roleList);

/** Adds Weft's constant lines, and the user's personal guidance, to a run's system prompt. */
export async function addGuidance(
  { session, threadTool }: Weft,
  options: NormalizedBuildSystemPromptOptions,
  offersThreads: boolean,
): Promise<void> {
  const roles = offersThreads && options.selectedTools.includes(threadTool) ? rolesOf(session) : "";
  options.sections.weft = [session.settings.concise ? CONCISE : "", roles].filter(Boolean).join("\n");
  const personal = await approvedGuidance(session);
  if (personal) options.contextFiles = [...options.contextFiles, personal];
}
