import {
  type AgentSession,
  createAgentSession,
  createExtensionRuntime,
  createMcpExtension,
  DefaultResourceLoader,
  type Extension,
  getAgentDir,
  type LoadExtensionsResult,
  type ResourceLoader,
  type SessionManager,
  SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { PROVIDER_EVENTS } from "../guards/events.ts";
import { serial } from "../os/batches.ts";
import { inlineExtension } from "../pi/child-session.ts";
import type { ModelAccess } from "./models.ts";
import type { HostConfig, Launch } from "./protocol.ts";

/** What a session is built from. A warm-up has no launch, and builds one from its config alone. */
export type SessionPlan = HostConfig &
  Pick<Launch, "cwd" | "resources" | "flags" | "guards" | "tools" | "extensions" | "mcpServers" | "thinking">;

const PARENTS_EVENTS = ["tool_call", "tool_result", ...PROVIDER_EVENTS];
const NOTHING_EXTRA = { noExtensions: true, noPromptTemplates: true, noThemes: true, noContextFiles: true };

const inTurn = serial();

/** Each child gets its own instances. Loads take turns, so that the second finds the first's modules cached. */
function loadExtensions({ cwd, extensions, mcpServers }: SessionPlan): Promise<LoadExtensionsResult> {
  if (extensions.length + mcpServers.length === 0) {
    return Promise.resolve({ extensions: [], errors: [], runtime: createExtensionRuntime() });
  }
  return inTurn(async () => {
    const mcp = createMcpExtension({
      loadConfig: () => ({ servers: mcpServers, errors: [], autoEnableCodemode: false }),
    });
    const loader = new DefaultResourceLoader({
      cwd,
      agentDir: getAgentDir(),
      settingsManager: SettingsManager.inMemory({}, { projectTrusted: false }),
      ...NOTHING_EXTRA,
      noSkills: true,
      additionalExtensionPaths: extensions,
      extensionFactories: mcpServers.length > 0 ? [mcp] : [],
    });
    await loader.reload();
    const [failure] = loader.getExtensions().errors;
    if (failure) throw new Error(`The extension ${failure.path} did not load: ${failure.error}`);
    return loader.getExtensions();
  });
}

/** A real Pi session for one child. Its settings live in memory, so it cannot write the user's. */
export async function createChildSession(
  plan: SessionPlan,
  access: ModelAccess,
  sessionManager: SessionManager,
  handlers: Extension["handlers"],
  customTools: ToolDefinition[],
): Promise<AgentSession> {
  const { cwd, piSettings, resources } = plan;
  const agentDir = getAgentDir();
  const loaded = await loadExtensions(plan);
  for (const [name, value] of plan.flags) loaded.runtime.flagValues.set(name, value);
  for (const extension of loaded.extensions) {
    // The parent's instance sees these, and has the state to judge them by.
    if (plan.guards?.extensions.includes(extension.resolvedPath))
      for (const event of PARENTS_EVENTS) extension.handlers.set(event, []);
  }
  // Last, so that it sees a call as the other extensions have left it.
  const extensions = { ...loaded, extensions: [...loaded.extensions, inlineExtension(handlers)] };
  const resourceLoader: ResourceLoader = {
    getExtensions: () => extensions,
    getSkills: () => ({ skills: resources.skills, diagnostics: [] }),
    getPrompts: () => ({ prompts: [], diagnostics: [] }),
    getThemes: () => ({ themes: [], diagnostics: [] }),
    getAgentsFiles: () => ({ agentsFiles: resources.contextFiles }),
    getSystemPrompt: () => resources.systemPrompt,
    getSystemPromptSource: () => undefined,
    getAppendSystemPrompt: () => resources.appended,
    getAppendSystemPromptSources: () => [],
    extendResources: () => {},
    reload: async () => {},
  };
  const settingsManager = SettingsManager.inMemory(
    // The parent retries, so that it can log the wait and share it between threads.
    { ...piSettings, retry: { ...piSettings.retry, enabled: false }, steeringMode: "all", cacheWarming: "off" },
    { projectTrusted: plan.trusted },
  );
  const { session } = await createAgentSession({
    ...access,
    cwd,
    agentDir,
    thinkingLevel: plan.thinking,
    tools: plan.tools,
    customTools,
    resourceLoader,
    sessionManager,
    settingsManager,
  });
  return session;
}
