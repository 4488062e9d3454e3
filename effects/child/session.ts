import { relative } from "node:path";
import {
  type AgentSession,
  createAgentSession,
  createExtensionRuntime,
  createMcpExtension,
  DefaultResourceLoader,
  type Extension,
  getAgentDir,
  type LoadExtensionsResult,
  loadProjectContextFiles,
  type ResourceLoader,
  type SessionManager,
  SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { inlineExtension } from "../pi/child-session.ts";
import { modelAccess } from "./models.ts";
import type { HostConfig, Launch } from "./protocol.ts";

/** What a session is built from. A warm-up has no launch, and builds one from its config alone. */
export type SessionPlan = HostConfig &
  Pick<Launch, "cwd" | "prompt" | "guidance" | "tools" | "extensions" | "mcpServers" | "thinking">;

const NOTHING_EXTRA = { noExtensions: true, noPromptTemplates: true, noThemes: true, noContextFiles: true };

const projects = new Map<string, Promise<DefaultResourceLoader>>();

/** Skills and system prompt files, loaded once for all children of a project. */
function projectResources({ project: cwd, trusted }: HostConfig): Promise<DefaultResourceLoader> {
  const load = async (): Promise<DefaultResourceLoader> => {
    const agentDir = getAgentDir();
    const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted: trusted });
    const loader = new DefaultResourceLoader({ cwd, agentDir, settingsManager, ...NOTHING_EXTRA });
    await loader.reload();
    return loader;
  };
  const key = `${trusted} ${cwd}`;
  const loading = projects.get(key) ?? load();
  projects.set(key, loading);
  return loading;
}

let lastExtensionLoad: Promise<unknown> = Promise.resolve();

/** Each child gets its own instances. Loads take turns, so that the second finds the first's modules cached. */
function loadExtensions({ cwd, extensions, mcpServers }: SessionPlan): Promise<LoadExtensionsResult> {
  if (extensions.length + mcpServers.length === 0) {
    return Promise.resolve({ extensions: [], errors: [], runtime: createExtensionRuntime() });
  }
  const load = async (): Promise<LoadExtensionsResult> => {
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
  };
  const loading = lastExtensionLoad.then(load, load);
  lastExtensionLoad = loading;
  return loading;
}

/** A real Pi session for one child. Its settings live in memory, so it cannot write the user's. */
export async function createChildSession(
  plan: SessionPlan,
  sessionManager: SessionManager,
  handlers: Extension["handlers"],
  customTools: ToolDefinition[],
): Promise<AgentSession> {
  const { cwd, piSettings } = plan;
  const agentDir = getAgentDir();
  const [access, project, loaded] = await Promise.all([
    modelAccess(plan),
    projectResources(plan),
    loadExtensions(plan),
  ]);
  // Last, so that it sees a call as the other extensions have left it.
  const extensions = { ...loaded, extensions: [...loaded.extensions, inlineExtension(handlers)] };
  // From the project, since a worktree lacks what Git ignores. Their paths must not lead its child there.
  const instructions = loadProjectContextFiles({ cwd: plan.project, agentDir }).map((file) =>
    cwd === plan.project ? file : { ...file, path: relative(plan.project, file.path) },
  );
  const agentsFiles = [...instructions, ...(plan.guidance ? [plan.guidance] : [])];
  const resourceLoader: ResourceLoader = {
    getExtensions: () => extensions,
    getSkills: () => project.getSkills(),
    getPrompts: () => project.getPrompts(),
    getThemes: () => project.getThemes(),
    getAgentsFiles: () => ({ agentsFiles }),
    getSystemPrompt: () => project.getSystemPrompt(),
    getSystemPromptSource: () => undefined,
    getAppendSystemPrompt: () => [...project.getAppendSystemPrompt(), plan.prompt],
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
