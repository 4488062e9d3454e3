// Every use of what Pi does not document lives in this folder. Each has a line here, which `/weft doctor` shows,
// and a test in test/e2e/pi-contract.test.ts, which runs on the oldest and the newest Pi.

import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { Agent } from "@earendil-works/pi-agent-core";
import { getApiProvider } from "@earendil-works/pi-ai/compat";
import { AgentSession, type ExtensionAPI, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { commandLine } from "./command-line.ts";
import { piCommand } from "./executable.ts";
import { canAppendMessage } from "./fresh-session.ts";
import { otherExtensions } from "./handlers.ts";
import { agentDirOf, canRecoverAgain, liveSession } from "./live-session.ts";
import { mcpServers } from "./mcp.ts";
import { canExpandPrompts } from "./prompts.ts";
import { canReachStdout } from "./stdout.ts";
import { canOpenCompletions, canSeeEscape, tuiOf } from "./terminal.ts";

interface Internal {
  /** What users would miss without it. */
  purpose: string;
  /** `undefined` if it cannot be tried in this mode. */
  works(pi: ExtensionAPI, ctx: ExtensionContext): boolean | undefined;
}

const INTERNALS: Internal[] = [
  {
    purpose: "Starting this Pi as a host for threads",
    works: () => piCommand().every((part) => !isAbsolute(part) || existsSync(part)),
  },
  {
    purpose: "Steering, holding and ending a thread's session",
    works: () => "steer" in Agent.prototype && "extensionRunner" in AgentSession.prototype,
  },
  {
    purpose: "Loading a provider's code ahead of time",
    works: () => getApiProvider("openai-completions") !== undefined,
  },
  { purpose: "Ordering and ending the calls of a response", works: (pi) => liveSession(pi) !== undefined },
  {
    purpose: "Reaching your guards, provider hooks and flags for threads",
    works: (pi) => otherExtensions(pi) !== undefined,
  },
  { purpose: "Finding this session's agent folder, skills and prompts", works: (pi) => agentDirOf(pi) !== undefined },
  { purpose: "Compacting again after a usage limit", works: canRecoverAgain },
  { purpose: "Skills, templates and images in an objective", works: canExpandPrompts },
  { purpose: "Reading the MCP servers for a thread", works: (pi, ctx) => mcpServers(pi, ctx) instanceof Map },
  { purpose: "Saving a session that holds only a command", works: (_pi, ctx) => canAppendMessage(ctx.sessionManager) },
  {
    purpose: "Reading --approve, --use-theme and a script's prompts",
    works: () => Array.isArray(commandLine().messages),
  },
  { purpose: "Answering a command on stdout in print mode", works: canReachStdout },
  {
    purpose: "Seeing Escape while a goal waits, and keeping your keys from a dialog",
    works: (_pi, ctx) => (ctx.mode === "tui" ? canSeeEscape(tuiOf(ctx.ui)) : undefined),
  },
  { purpose: "Completing a command in mid-prompt", works: canOpenCompletions },
];

/** Tries each of them on the running Pi. */
export function checkInternals(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
): Array<{ purpose: string; works: boolean | undefined }> {
  return INTERNALS.map((internal) => {
    try {
      return { purpose: internal.purpose, works: internal.works(pi, ctx) };
    } catch {
      return { purpose: internal.purpose, works: false };
    }
  });
}
