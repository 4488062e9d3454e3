import { type AgentSession, createSyntheticSourceInfo, type Extension } from "@earendil-works/pi-coding-agent";

/** An extension made of handlers alone. Going through Pi's loader would cost each child milliseconds. */
export function inlineExtension(handlers: Extension["handlers"]): Extension {
  const path = "<weft>";
  return {
    path,
    resolvedPath: path,
    sourceInfo: createSyntheticSourceInfo(path, { source: "inline" }),
    handlers,
    tools: new Map(),
    commands: new Map(),
    flags: new Map(),
    shortcuts: new Map(),
    messageRenderers: new Map(),
  };
}

/** Awaits `step` before each request. Unlike in a `context` handler, what it throws ends the run, and nothing is copied. */
export function beforeEachRequest({ agent }: AgentSession, step: () => Promise<void>): void {
  const transform = agent.transformContext;
  agent.transformContext = async (messages, signal) => {
    await step();
    return transform ? transform(messages, signal) : messages;
  };
}

/** Queues a message for the next request. `session.steer` would expand one that starts with a slash. */
export function steerVerbatim({ agent }: AgentSession, customType: string, content: string, details: unknown): void {
  agent.steer({ role: "custom", customType, content, details, display: true, timestamp: Date.now() });
}

/** `dispose` alone would not tell the session's extensions to stop their timers and servers. */
export async function shutDown(session: AgentSession): Promise<void> {
  await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
  session.dispose();
}
