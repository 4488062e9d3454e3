import type { ToolCallEventResult, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../os/text.ts";
import type { GuardSession, Scope } from "./run-handlers.ts";
import { hasHandlers, runHandlers } from "./run-handlers.ts";

export interface GuardedCall {
  toolName: string;
  toolCallId: string;
  parentToolCallId?: string;
  input: Record<string, unknown>;
}

export type GuardedResult = Pick<ToolResultEvent, "content" | "isError" | "usage"> & {
  details?: unknown;
  structuredContent?: unknown;
};

/** `input` is as the guards have left it. */
export type Admission =
  { input: Record<string, unknown>; guardsResult: boolean } | { reason: string; terminate?: boolean };

/** Puts a call that Pi does not know of before the other extensions' guards. One that fails has said no. */
export async function admitCall(session: GuardSession, scope: Scope, call: GuardedCall): Promise<Admission> {
  const event = { type: "tool_call", ...call };
  let refusal: Admission | undefined;
  await runHandlers<ToolCallEventResult>(session, scope, event, (answer) => {
    if (answer?.block)
      refusal = { reason: answer.reason || "A guard has blocked this call.", terminate: answer.terminate };
    return refusal !== undefined;
  }).catch((error: unknown) => {
    refusal = { reason: `Not run. ${messageOf(error)}` };
  });
  return refusal ?? { input: event.input, guardsResult: hasHandlers(session, "tool_result") };
}

export const withheld = (cause: string): GuardedResult => ({
  content: [{ type: "text", text: `The tool has run, but its result is withheld. ${cause}` }],
  details: {},
  isError: true,
});

/** The result as the guards leave it. If one fails, it may have had something to redact. */
export async function screenResult(
  session: GuardSession,
  scope: Scope,
  call: GuardedCall,
  result: GuardedResult,
): Promise<GuardedResult> {
  const event = { type: "tool_result", ...call, ...result };
  try {
    await runHandlers<Partial<GuardedResult>>(session, scope, event, (answer) => {
      if (answer?.content) event.structuredContent = undefined;
      for (const key of ["content", "details", "structuredContent", "isError", "usage"] as const)
        if (answer?.[key] !== undefined) Object.assign(event, { [key]: answer[key] });
    });
  } catch (error) {
    return withheld(messageOf(error));
  }
  const { content, details, structuredContent, isError, usage } = event;
  return { content, details, structuredContent, isError, usage };
}
