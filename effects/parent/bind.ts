import { setImmediate as nextTurnOfLoop } from "node:timers/promises";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
  type BoundaryResult,
  type BoundaryState,
  type CustomMessageEntryDraft,
  isToolCallEventType,
} from "@earendil-works/pi-coding-agent";
import { expectsLetters } from "../../machines/outbox.ts";
import { activeGoal, unreadBrief } from "../../machines/state.ts";
import { summarizeCalls } from "../calls.ts";
import { faultOf } from "../fault.ts";
import { MESSAGE_TYPE } from "../log/names.ts";
import { toolPath } from "../paths.ts";
import type { Runtime } from "../runtime.ts";
import type { Session } from "../session.ts";
import type { Outgoing } from "./compose.ts";
import type { Due, Parent } from "./conductor.ts";

export const toMessage = ({ blocks, details }: Outgoing): Omit<CustomMessageEntryDraft, "type"> => ({
  customType: MESSAGE_TYPE,
  content: blocks.map((text) => ({ type: "text", text })),
  display: true,
  details,
});

/** Other extensions' drafts are kept, and so is their wish to continue. */
function withMessage(event: BoundaryState, outgoing: Outgoing | undefined, goOn: boolean): BoundaryResult | undefined {
  if (!outgoing) return undefined;
  return {
    entries: [...event.entries, { type: "custom_message", ...toMessage(outgoing) }],
    continue: goOn || event.continue,
  };
}

export function piParent({ pi, ctx }: Session): Parent {
  return {
    headless: !ctx.hasUI,
    isIdle: () => ctx.isIdle(),
    abort: () => ctx.abort(),
    wake(outgoing) {
      // Only a user message makes Pi write a new session to disk before the first request.
      if (outgoing.isKickoff) pi.sendUserMessage(outgoing.blocks.join("\n\n"), { deliverAs: "steer" });
      else pi.sendMessage(toMessage(outgoing), { triggerTurn: true });
    },
  };
}

/** On these, Pi waits for the run to end before it tells any extension. */
const ENDING_SIGNALS = ["SIGTERM", "SIGHUP"] as const;

/** Holds a headless run open until its threads give it something to go on with. A goal's command does that for itself. */
async function dueEventually(runtime: Runtime): Promise<Due | undefined> {
  const { session, store, conductor } = runtime;
  const ending = new AbortController();
  const end = (): void => ending.abort();
  for (const name of ENDING_SIGNALS) process.on(name, end);
  try {
    for (;;) {
      const due = conductor.due();
      const { state } = store;
      if (due || activeGoal(state) || store.readOnly || conductor.held || !expectsLetters(state)) return due;
      await runtime.until(() => store.state !== state || !!store.readOnly, ending.signal);
      if (ending.signal.aborted || session.closed) return undefined;
    }
  } finally {
    for (const name of ENDING_SIGNALS) process.off(name, end);
  }
}

/** Connects Pi's agent events to the conductor. */
export function bindParent(runtime: Runtime): void {
  const { session, store, conductor, waker } = runtime;
  const { pi, ctx } = session;
  let lastResponse: AssistantMessage | undefined;
  let lastHeaders: Record<string, string> = {};
  let requestFollows = false;
  let endingCalls = 0;
  let compactions = 0;
  let runs = 0;

  pi.on("input", ({ source }) => {
    if (source === "extension") return;
    conductor.userSpoke();
    runtime.endWaits();
  });

  pi.on("before_agent_start", () => {
    const outgoing = conductor.beforeRun();
    return outgoing?.blocks.length ? { message: toMessage(outgoing) } : undefined;
  });

  pi.on("agent_start", () => {
    runs++;
    waker.runStarted();
  });

  pi.on("after_provider_response", ({ headers }) => {
    lastHeaders = headers;
  });

  pi.on("tool_call", (call) => {
    if (conductor.isLastWord) {
      endingCalls++;
      return call.toolName === runtime.wording.goalTool
        ? undefined
        : { block: true, terminate: true, reason: "Not run: the goal has stopped." };
    }
    if (!isToolCallEventType("edit", call) && !isToolCallEventType("write", call)) return undefined;
    const writer = runtime.workshop.writerOf(toolPath(ctx.cwd, call.input.path));
    return (
      writer && {
        block: true,
        reason: `Thread ${writer.name} is running and has changed this file. Steer it, or wait for it.`,
      }
    );
  });

  pi.on("tool_result", ({ toolName, input, isError }) => {
    const isEdit = !isError && (toolName === "edit" || toolName === "write");
    if (isEdit && store.state.open.size > 0) runtime.workshop.parentEdits.add(toolPath(ctx.cwd, String(input.path)));
  });

  pi.on("turn_end", (event) => {
    const { message, toolResults } = event;
    if (message.role !== "assistant") return undefined;
    const ends = endingCalls >= toolResults.length;
    endingCalls = 0;
    lastResponse = message;
    requestFollows = toolResults.length > 0;
    if (event.outcome !== "completed" || ctx.signal?.aborted) return void conductor.takeStock();
    if (!requestFollows) return void conductor.afterReply();
    const calls = activeGoal(store.state) ? summarizeCalls(message, toolResults) : [];
    const outgoing = conductor.afterTools(calls, ends);
    return withMessage(event, outgoing?.blocks.length ? outgoing : undefined, false);
  });

  pi.on("agent_before_settle", async (event) => {
    requestFollows = false;
    if (event.outcome === "aborted") return undefined;
    const fault = event.outcome === "error" && lastResponse ? faultOf(lastResponse, lastHeaders) : undefined;
    lastHeaders = {};
    conductor.endTurn(fault);
    if (fault) return undefined;
    // Print mode ends with the run. Elsewhere, waiting here would make Escape seem to hang.
    const due = ctx.hasUI ? conductor.due() : await dueEventually(runtime);
    return withMessage(event, due && conductor.say(due), true);
  });

  pi.on("session_before_compact", () => void compactions++);
  pi.on("session_compact_failed", () => void compactions++);

  pi.on("session_compact", ({ willRetry }) => {
    store.sync();
    const brief = unreadBrief(store.state);
    // No boundary lies between this compaction and the next request. If Escape drops the message, the letter stays.
    if (brief && conductor.running && (requestFollows || willRetry)) {
      pi.sendMessage(toMessage(conductor.say({ letters: [brief] })), { deliverAs: "steer" });
    }
  });

  pi.on("agent_settled", ({ aborted }) => {
    requestFollows = false;
    if (!aborted) return conductor.settle("ended");
    // `compact()` aborts the run just as Escape does, and shows itself only afterwards.
    const before = { compactions, runs };
    void nextTurnOfLoop().then(
      session.guard(() => {
        const restarted = runs !== before.runs;
        conductor.settle(compactions === before.compactions ? "aborted" : "displaced");
        if (restarted) waker.runStarted();
      }),
    );
  });
}
