import type { AssistantMessage } from "@earendil-works/pi-ai";
import { contentText } from "@earendil-works/pi-ai";
import type { BoundaryResult, BoundaryState, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { unreadObjective } from "../../machines/outbox.ts";
import { activeGoal } from "../../machines/state.ts";
import { summarizeCalls } from "../log/calls.ts";
import type { Store } from "../log/store.ts";
import { spreadTerminate } from "../pi/end-batch.ts";
import { allowRecoveryAgain } from "../pi/live-session.ts";
import { modelKey } from "../pi/models.ts";
import type { Clues } from "../providers/fault.ts";
import { errorEventOf, faultOf } from "../providers/fault.ts";
import type { Uses } from "../session/session.ts";
import { dueEventually } from "./headless.ts";
import type { Agent, ParentLoop } from "./loop.ts";
import { type Outgoing, toMessage } from "./messages.ts";

/** Other extensions' drafts are kept, and so is their wish to continue. */
function withMessage(event: BoundaryState, outgoing: Outgoing | undefined, goOn: boolean): BoundaryResult | undefined {
  if (!outgoing) return undefined;
  return {
    entries: [...event.entries, { type: "custom_message", ...toMessage(outgoing) }],
    continue: goOn || event.continue,
  };
}

const currentModel = ({ model }: ExtensionContext): string | undefined => model && modelKey(model);

export function piAgent({ pi, ctx, lifetime }: Uses<"pi" | "ctx" | "lifetime">): Agent {
  const send = lifetime.guard((outgoing: Outgoing) => {
    // Only a user message makes Pi write a new session to disk before the first request.
    if (outgoing.isKickoff)
      pi.sendUserMessage([{ type: "text", text: outgoing.blocks.join("\n\n") }, ...outgoing.images], {
        deliverAs: "steer",
      });
    else pi.sendMessage(toMessage(outgoing), { triggerTurn: true });
  });
  return {
    headless: !ctx.hasUI,
    isIdle: () => ctx.isIdle(),
    model: () => currentModel(ctx),
    abort: () => ctx.abort(),
    // Pi may call handlers before it returns, and the machine must have finished its step by then.
    wake: (outgoing) => queueMicrotask(() => send(outgoing)),
  };
}

/** Connects Pi's agent events to the loop. */
export function bindParent({ pi, ctx }: Uses<"pi" | "ctx">, store: Store, loop: ParentLoop, goalTool: string): void {
  let lastResponse: AssistantMessage | undefined;
  /** Those of the latest request, which may be a summary's or a cache refresh's, and those of `lastResponse`. */
  let gathered: Clues = {};
  let clues: Clues = {};
  let askedModel: string | undefined;
  /** How many calls of the current response have asked to end the run. */
  let endingCalls = 0;
  let toolsSince: number | undefined;
  const goalToolEndsRun = spreadTerminate(pi, goalTool);

  pi.on("input", ({ source }) => {
    if (source !== "extension") loop.userSpoke();
  });

  pi.on("before_agent_start", () => {
    const outgoing = loop.beforeRun();
    return outgoing?.blocks.length ? { message: toMessage(outgoing) } : undefined;
  });

  pi.on("agent_start", () => loop.runStarted());

  pi.on("turn_start", () => {
    [gathered, clues] = [{}, {}];
    askedModel = currentModel(ctx);
    loop.beforeRequest();
  });
  pi.on("provider_stream_event", ({ data }) => {
    gathered.event ??= errorEventOf(data);
  });
  // Before its calls run, since one of them may wait for the threads that the outage holds back.
  pi.on("message_end", ({ message }) => {
    if (message.role === "user") loop.send({ type: "userHeard" });
    if (message.role === "assistant") clues = { ...gathered };
    const isAnswer = message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";
    if (isAnswer && store.state.goal?.outage) store.dispatch({ type: "recoverGoal", byAnswer: true });
  });
  pi.on("after_provider_response", ({ status, headers }) => {
    Object.assign(gathered, { status, headers });
  });

  pi.on("tool_call", ({ toolName }) => {
    toolsSince ??= store.clock.now();
    if (!loop.is("lastReply")) return undefined;
    endingCalls++;
    return toolName === goalTool
      ? undefined
      : { block: true, terminate: true, reason: "Not run: the goal has stopped." };
  });

  pi.on("turn_end", async (event) => {
    const { message, toolResults } = event;
    if (message.role !== "assistant") return undefined;
    const endsRun = goalToolEndsRun() || endingCalls >= toolResults.length;
    const toolMs = store.clock.now() - (toolsSince ?? store.clock.now());
    [endingCalls, toolsSince] = [0, undefined];
    lastResponse = message;
    if (event.outcome !== "completed" || ctx.signal?.aborted) return void loop.syncReceipts();
    if (toolResults.length === 0) return void loop.afterReply();
    const calls = activeGoal(store.state) ? summarizeCalls(message, toolResults) : [];
    const outgoing = await loop.afterTools({ calls, toolMs, endsRun }, ctx.signal);
    return withMessage(event, outgoing?.blocks.length ? outgoing : undefined, false);
  });

  pi.on("agent_before_settle", async (event) => {
    if (event.outcome === "aborted") return undefined;
    // The failure of a model that the user has switched away from says nothing about the new one.
    const fault =
      event.outcome === "error" && lastResponse && askedModel === currentModel(ctx)
        ? faultOf(lastResponse, clues, store.clock.now())
        : undefined;
    if (clues.compaction && fault && fault.kind !== "other") allowRecoveryAgain(pi);
    await loop.endTurn(fault, askedModel, contentText(lastResponse?.content ?? []));
    if (fault) return undefined;
    // Print mode ends with the run. Elsewhere, waiting here would make Escape seem to hang.
    const due = ctx.hasUI ? loop.due() : await dueEventually(store, loop);
    return withMessage(event, due && loop.say(due), true);
  });

  pi.on("session_before_compact", () => loop.send({ type: "compacting" }));
  pi.on("session_compact_failed", ({ reason, errorMessage }) => {
    if (reason === "overflow") clues.compaction = errorMessage;
    loop.send({ type: "compacting" });
  });

  pi.on("session_compact", ({ willRetry }) => {
    store.sync();
    const objective = unreadObjective(store.state);
    const requestFollows = loop.snapshot.matches({ run: willRetry ? "running" : { running: "toolLoop" } });
    // No boundary lies between this compaction and the next request. If Escape drops the message, the outbox keeps it.
    if (objective && requestFollows)
      pi.sendMessage(toMessage(loop.say({ messages: [objective] })), { deliverAs: "steer" });
  });

  pi.on("agent_settled", ({ aborted }) => {
    loop.syncReceipts();
    loop.send({ type: aborted ? "aborted" : "settled" });
  });
}
