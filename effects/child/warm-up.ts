import { SessionManager } from "@earendil-works/pi-coding-agent";
import { loadProviderCode } from "../pi/models.ts";
import { gitReadTool } from "./git-read.ts";
import type { HostConfig } from "./protocol.ts";
import { createChildSession } from "./session.ts";

/** Loads what the first child will need: the models, a session and the provider's code. Nothing is prompted. */
export async function warmUp(config: HostConfig): Promise<void> {
  const cwd = process.cwd();
  const plan = {
    ...config,
    cwd,
    resources: { skills: [], contextFiles: [], appended: [] },
    flags: [],
    tools: ["read"],
    extensions: [],
    mcpServers: [],
    thinking: "off" as const,
  };
  const session = await createChildSession(plan, SessionManager.inMemory(cwd), new Map(), [gitReadTool]);
  session.dispose();
  if (!config.relay) await loadProviderCode(config.model.api);
}
