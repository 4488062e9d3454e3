import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, SimpleStreamOptions, ToolResultMessage } from "@earendil-works/pi-ai";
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

/**
 * Has `step` look at the messages of each request, and add to them for that request alone.
 * Unlike in a `context` handler, what it throws ends the run, and nothing is copied.
 */
export function beforeEachRequest(
  { agent }: AgentSession,
  step: (messages: AgentMessage[]) => Promise<AgentMessage[]>,
): void {
  const transform = agent.transformContext;
  agent.transformContext = async (given, signal) => {
    const messages = await step(given);
    return transform ? transform(messages, signal) : messages;
  };
}

/** Awaits `step` once a response's calls have run. A `turn_end` handler would have Pi rebuild the whole context. */
export function afterEachResponse(
  { agent }: AgentSession,
  step: (message: AssistantMessage, results: readonly ToolResultMessage[]) => Promise<void>,
): void {
  agent.subscribe(async (event) => {
    if (event.type === "turn_end" && event.message.role === "assistant") await step(event.message, event.toolResults);
  });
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

/** Lets `adapt` change the options of every request. Pi's own hooks miss the requests for a summary. */
export function adaptRequests(
  { agent }: AgentSession,
  adapt: (options: SimpleStreamOptions) => SimpleStreamOptions,
): void {
  const stream = agent.streamFunction;
  agent.streamFunction = (model, context, options) => stream(model, context, adapt(options ?? {}));
}
