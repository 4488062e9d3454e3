import { hash } from "node:crypto";
import { type AssistantMessage, contentText, type ToolCall, type ToolResultMessage } from "@earendil-works/pi-ai";
import type { CallSummary } from "../machines/repetition.ts";
import { oneLine } from "../reducers/text.ts";

/** Summarises a response's calls for a `RepetitionWatch`. A status read's result changes by itself, so it is left out. */
export function summarizeCalls(
  response: AssistantMessage,
  results: readonly ToolResultMessage[],
  isStatusRead: (call: ToolCall, result: ToolResultMessage) => boolean = () => false,
): CallSummary[] {
  return results.flatMap((result) => {
    const call = response.content.find((block) => block.type === "toolCall" && block.id === result.toolCallId);
    if (call?.type !== "toolCall") return [];
    const statusRead = isStatusRead(call, result);
    const text = JSON.stringify([call.name, call.arguments, statusRead ? "" : contentText(result.content)]);
    return [{ fingerprint: hash("sha1", text, "base64"), useful: !result.isError && !statusRead }];
  });
}

/** A tool call in a few words, such as `read src/main.ts`. */
export function describeCall(name: string, input: Record<string, unknown>): string {
  const subject = [input.command, input.pattern, input.path, ...Object.values(input)].find(
    (value) => typeof value === "string",
  );
  return oneLine(`${name} ${subject ?? ""}`, 200);
}
