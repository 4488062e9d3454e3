import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { watchContext } from "./effects/context/watch.ts";
import { lazy } from "./effects/os/lazy.ts";
import { useAgentDir } from "./effects/os/paths.ts";
import { agentDirOf } from "./effects/pi/live-session.ts";
import { keepCommandImages } from "./effects/pi/prompts.ts";
import { Loader } from "./effects/runtime/loader.ts";
import { offersThreads, openSession } from "./effects/session/session.ts";
import { DEFAULT_SETTINGS, type Settings } from "./effects/settings/schema.ts";
import { registerCommands } from "./ui/commands/register.ts";
import { loadGoalUpdate, registerGoalTool } from "./ui/tools/goal.ts";
import { registerQuestionTool } from "./ui/tools/question.ts";
import { registerThreadTool } from "./ui/tools/threads.ts";

// Pi transpiles every file that is imported, so whatever a start does not need is loaded at its first use.
const loadSettingsParser = lazy(() => import("./effects/settings/parse.ts"));
const loadSystemPrompt = lazy(() => import("./effects/context/system-prompt.ts"));
const loadRoleList = lazy(() => import("./effects/threads/role-list.ts"));
const loadHooks = lazy(() => import("./effects/hooks/binding.ts"));
const loadTerminal = lazy(() => import("./ui/terminal/install.ts"));

async function readSettings(pi: ExtensionAPI): Promise<Settings> {
  const written: unknown = Object.entries(pi.getSettings()).find(([key]) => key.toLowerCase() === "weft")?.[1];
  return written === undefined ? DEFAULT_SETTINGS : (await loadSettingsParser()).parseSettings(written);
}

/** Wires Weft into one session. Tools are registered only now, when it is known which names are taken. */
export async function startWeft(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  useAgentDir(agentDirOf(pi));
  const settings = await readSettings(pi);
  const session = openSession(pi, ctx, settings);
  const loader = new Loader(session);
  if (settings.problems.length > 0) session.user.notify(settings.problems.join("\n"), "warning");

  if (offersThreads(settings)) registerThreadTool(session, loader);
  const questionTool = settings.question ? registerQuestionTool(session) : undefined;
  registerGoalTool(session, loader.goalTool, () => loader.load());
  loader.whenLoaded(async (runtime) => {
    (await loadGoalUpdate()).keepGoalTool(pi, runtime);
    (await loadHooks()).parentHooks(session).followGoals(runtime.store, runtime.wording.goalTool, runtime.recorder);
  });

  pi.on("before_agent_start", async ({ systemPromptOptions, messageType }) => {
    const canDelegate = offersThreads(settings) && systemPromptOptions.selectedTools.includes(loader.threadTool);
    const roles = canDelegate ? await (await loadRoleList()).roleList(session) : "";
    await (await loadSystemPrompt()).extendSystemPrompt(session, systemPromptOptions, roles);
    await (await loadHooks()).parentHooks(session).arm(messageType === "user");
  });
  watchContext(session, () => loader.runtime);

  const terminal =
    ctx.mode === "tui" ? (await loadTerminal()).installTerminal(session, loader, questionTool) : undefined;
  registerCommands({ session, loader, terminal, takeImages: keepCommandImages(pi, session.lifetime.signal) });
  await loader.open();
}
