import type { Api } from "@earendil-works/pi-ai";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { loadProviderCode } from "../pi/models.ts";
import { gitReadTool } from "./git-read.ts";
import { detachedModel, modelAccess } from "./models.ts";
import type { HostConfig } from "./protocol.ts";
import { createChildSession } from "./session.ts";

/** These go by a model's address and key alone. Others look for credentials or an address of their own. */
const PLAIN_APIS: readonly Api[] = ["anthropic-messages", "openai-completions", "openai-responses"];

/**
 * Runs the code that the first child will need, since V8 compiles it at first use.
 * The one prompt goes to a model that has no login, and whose address, `data:`, is answered without a connection.
 */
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
  const real = await modelAccess(config);
  const { api } = real.model;
  const nowhere =
    PLAIN_APIS.includes(api) &&
    (await detachedModel({ ...real.model, provider: "weft", headers: undefined }, { api, baseUrl: "data:," }));
  const manager = SessionManager.inMemory(cwd);
  const session = await createChildSession(plan, nowhere || real, manager, new Map(), [gitReadTool]);
  await (nowhere ? session.prompt("-") : loadProviderCode(api));
  session.dispose();
}
