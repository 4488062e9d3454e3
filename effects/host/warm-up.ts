import { SessionManager } from "@earendil-works/pi-coding-agent";
import { createChildSession } from "./child-session.ts";
import { gitReadTool } from "./git-read.ts";
import type { Setting } from "./protocol.ts";

/** Runs a throwaway child up to the moment before its request would leave, so that all the code it needs is loaded. */
export async function warmUp(setting: Setting): Promise<void> {
  const cwd = setting.project;
  const plan = {
    ...setting,
    cwd,
    prompt: "",
    tools: ["read"],
    extensions: [],
    mcpServers: [],
    thinking: "off" as const,
  };
  const session = await createChildSession(plan, SessionManager.inMemory(cwd), new Map(), [gitReadTool]);
  // A relayed request would be made by the parent, where nothing stops it.
  if (session.model?.api === setting.model.api) {
    session.agent.onPayload = () => {
      throw new Error("A warm-up sends nothing.");
    };
    await session.prompt("warm");
    await (await fetch("data:,")).text();
  }
  session.dispose();
}
