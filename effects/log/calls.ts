import { hash } from "node:crypto";
import type { AssistantMessage, ToolResultMessage } from "@earendil-works/pi-ai";
import type { CallSummary } from "../../machines/repetition.ts";
import { oneLine } from "../../reducers/text.ts";

/** In the `details` of a result of Weft's own tools. */
export interface CallMarks {
  /** The call only looked or claimed, so it is no progress, however it was worded. */
  statusRead?: boolean;
}

/** Summarises a response's calls for a `RepetitionWatch`. */
export function summarizeCalls(response: AssistantMessage, results: readonly ToolResultMessage[]): CallSummary[] {
  return results.flatMap((result) => {
    const call = response.content.find((block) => block.type === "toolCall" && block.id === result.toolCallId);
    const { statusRead }: CallMarks = Object(result.details);
    if (call?.type !== "toolCall") return [];
    const { action, status, threadId, offset } = call.arguments;
    const identity = statusRead ? [action, status, threadId, offset] : call.arguments;
    return [
      {
        fingerprint: hash("sha1", JSON.stringify([call.name, identity]), "base64"),
        useful: !result.isError && !statusRead,
      },
    ];
  });
}

/** A tool call in a few words, such as `read src/main.ts`. */
export function describeCall(name: string, input: Record<string, unknown>): string {
  const subject = [input.command, input.pattern, input.path, ...Object.values(input)].find(
    (value) => typeof value === "string",
  );
  return oneLine(`${name} ${subject ?? ""}`, 200);
}
