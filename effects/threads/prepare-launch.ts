import { existsSync } from "node:fs";
import type { State, Thread } from "../../machines/state.ts";
import { activeGoal } from "../../machines/state.ts";
import { launchIdOf } from "../../machines/thread/decide-launch.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import type { Launch } from "../child/protocol.ts";
import { hookedEvents } from "../guards/provider-hooks.ts";
import { extensionsOf } from "../guards/run-handlers.ts";
import { approvedHooks } from "../hooks/approved.ts";
import { hostConfigFor } from "../host-pool/host-config.ts";
import { checkPriced } from "../providers/prices.ts";
import { ASK_PARENT, isReadOnly, VERDICT } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";
import type { Worktrees } from "../worktrees/worktrees.ts";
import { inheritedMessages } from "./child-context.ts";
import { recordedModel } from "./choose-model.ts";
import { mcpReady } from "./choose-tools.ts";
import { wholeReport } from "./reports.ts";
import { resourcesFor } from "./resources.ts";
import { toolSources } from "./tool-sources.ts";

function taskOf(state: State, thread: Thread): string {
  const previous = state.threads.get(thread.after ?? "");
  if (!previous || !thread.prompt.includes("{previous}")) return thread.prompt;
  const report = clip(wholeReport(previous), LIMITS.taskChars);
  // A function, so that `$&` in a report stays text.
  return thread.prompt.replaceAll("{previous}", () => report);
}

/** Gathers all that a host needs for the thread's current launch. It throws the cause if the launch cannot run. */
export async function prepareLaunch(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  state: State,
  worktrees: Worktrees,
  thread: Thread,
  signal: AbortSignal,
): Promise<Omit<Launch, "desired" | "isRecorded" | "changedFiles">> {
  const { spec, transcript = "" } = thread;
  const settings = session.settings.threads;
  if (!existsSync(spec.cwd)) throw new Error(`Its folder ${spec.cwd} is gone.`);
  const worktree = spec.worktreeId ? await worktrees.enter(thread, signal) : undefined;
  const [hooks, resources] = await Promise.all([
    approvedHooks(session),
    resourcesFor(session, thread),
    mcpReady(session, spec.tools),
  ]);
  signal.throwIfAborted();
  const model = recordedModel(session, spec.model);
  if (!model) throw new Error(`Its model ${spec.model} is not available. Resume it with another.`);
  const unpriced = thread.goalId ? checkPriced(activeGoal(state)?.options, model) : undefined;
  if (unpriced) throw new Error(unpriced.message);
  const ownTools = thread.purpose === "review" ? [VERDICT] : spec.tools.length > 0 ? [ASK_PARENT] : [];
  const config = hostConfigFor(session, spec.cwd, model);
  const sources = toolSources(session, spec.tools);
  const others = extensionsOf(session);
  // Extensions make the host change its folder, where a command that prints a key may not work.
  const movesHost = sources.extensions.length > 0 && (worktree?.cwd ?? spec.cwd) !== process.cwd();
  return {
    ...config,
    ...sources,
    relay:
      config.relay ||
      (movesHost && session.ctx.modelRegistry.getProviderAuthStatus(model.provider).source === "models_json_command"),
    launchId: launchIdOf(thread),
    threadId: thread.id,
    goalId: thread.goalId,
    cwd: worktree?.cwd ?? spec.cwd,
    transcript,
    earlier:
      thread.earlierTranscripts.length > 0
        ? { transcripts: thread.earlierTranscripts, steerIds: thread.steerIds }
        : undefined,
    inherited: spec.forkedAt ? inheritedMessages(session.ctx.sessionManager.getBranch(spec.forkedAt)) : undefined,
    task: [worktree?.notice, taskOf(state, thread)].filter(Boolean).join("\n\n"),
    resources,
    flags: sources.extensions.length > 0 ? (others?.flags() ?? []) : [],
    guards: settings.inheritGuards
      ? { extensions: others?.paths() ?? [], providerEvents: hookedEvents(session) }
      : undefined,
    tools: [...spec.tools, ...ownTools],
    writingTools: spec.tools.filter((tool) => !isReadOnly(tool)),
    hooks: hooks && { ...hooks, cwd: spec.cwd },
    thinking: spec.thinking,
    worktree: worktree && {
      root: worktree.root,
      checkout: spec.checkout,
      copies: spec.access === "write" ? worktree.copies : [],
      uncommitted: worktree.uncommitted,
      setup: settings.worktreeSetup,
    },
    limits: { turns: spec.maxTurns, tokens: settings.maxTokens, cost: settings.maxCost },
    used: { ...thread.attemptUsage, turns: thread.attemptTurns },
    notes: settings.progress,
    maxReportChars: settings.maxReportChars,
    hasUI: session.ctx.hasUI,
  };
}
