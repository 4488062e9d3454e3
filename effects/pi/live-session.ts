import { AgentSession, type ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** The session behind `pi`, which extensions are not given. It shows itself as the receiver of one call. */
export function liveSession(pi: ExtensionAPI): AgentSession | undefined {
  const { prototype } = AgentSession;
  const original = prototype.getActiveToolNames;
  let found: AgentSession | undefined;
  prototype.getActiveToolNames = function (this: AgentSession) {
    found = this;
    return original.call(this);
  };
  try {
    pi.getActiveTools();
  } finally {
    prototype.getActiveToolNames = original;
  }
  return found;
}

/** Has the calls of the response that has just ended run in their order, or not. Pi knows that only for a whole tool. */
export function setSequential(pi: ExtensionAPI, toolName: string, isSequential: boolean): void {
  const tool = liveSession(pi)?.agent.state.tools.find(({ name }) => name === toolName);
  if (tool) tool.executionMode = isSequential ? "sequential" : undefined;
}

/** The folder that an SDK script has chosen, which only the session's loader knows. */
export function agentDirOf(pi: ExtensionAPI): string | undefined {
  const folder: unknown = Object(liveSession(pi)?.resourceLoader).agentDir;
  return typeof folder === "string" ? folder : undefined;
}

/** A script that disposes of its session raises no `session_shutdown`. `pi` still works in `listener`. */
export function onDispose(pi: ExtensionAPI, until: AbortSignal, listener: () => void): void {
  const session = liveSession(pi);
  if (!session) return;
  const { dispose } = session;
  session.dispose = () => {
    listener();
    dispose.call(session);
  };
  until.addEventListener("abort", () => Object.assign(session, { dispose }));
}

const OVERFLOW_TRIED = "_overflowRecoveryAttempted";

export const canRecoverAgain = (pi: ExtensionAPI): boolean => OVERFLOW_TRIED in (liveSession(pi) ?? {});

/** Pi compacts once for an overflow, and counts a summary that met a usage limit as that one try. */
export const allowRecoveryAgain = (pi: ExtensionAPI): boolean =>
  Reflect.set(liveSession(pi) ?? {}, OVERFLOW_TRIED, false);
