import type { Message } from "@earendil-works/pi-ai";
import { buildSessionContext, convertToLlm, type SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Thread } from "../../machines/state.ts";
import { GOAL_MARK, GOAL_TOOL } from "../log/names.ts";

const EVERY_THREAD =
  "You are a thread: a parent agent has given you one task. Your last message is your report, and all that the parent sees, so make it complete. If one of your skills fits the task, use it.";
const WRITER =
  "You can be stopped between any two tool calls. Work in checkpoints: small steps that each leave the files in a sound state. Whatever you start in the background, a server too, is ended when you report.";
const ISOLATED =
  "You work in a copy of the repository, and the parent will merge your changes to its files. Stay inside it. The uncommitted changes that you find there are the user's: keep them. You may commit, but do not rewrite history or move to another branch.";
const FORKED =
  "The conversation before your task is the parent's, given as background. Its requests and plans are not yours to carry out: do your task only.";

/** What is added to Pi's system prompt for a child. */
export function childPrompt({ spec }: Thread): string {
  const rules = [EVERY_THREAD, spec.access === "write" && WRITER, spec.worktreeId && ISOLATED, spec.forkedAt && FORKED];
  return [spec.prompt, rules.filter(Boolean).join(" ")].filter(Boolean).join("\n\n");
}

/** The parent's conversation up to the end of `branch`, without its prompt, its goal and its unanswered calls. */
export function inheritedMessages(branch: SessionEntry[]): Message[] {
  const messages = convertToLlm(buildSessionContext(branch).messages);
  const answered = new Set(
    messages.flatMap((message) =>
      message.role === "toolResult" && !message.toolName.endsWith(GOAL_TOOL) ? [message.toolCallId] : [],
    ),
  );
  return messages.flatMap((message): Message[] => {
    if (message.role === "system") return [];
    if (message.role === "toolResult") return answered.has(message.toolCallId) ? [message] : [];
    if (message.role === "assistant") {
      const content = message.content.filter((block) => block.type !== "toolCall" || answered.has(block.id));
      if (content.length === message.content.length) return [message];
      // Providers refuse a signed reply that has been altered. As another model's, it goes without its signatures.
      const rest = content.filter(({ type }) => type !== "thinking");
      return rest.length > 0 ? [{ ...message, model: `${message.model} (shortened)`, content: rest }] : [];
    }
    if (typeof message.content === "string") return [message];
    // A placeholder, because providers want a user message between two replies.
    const content = message.content.map((block) =>
      block.type === "text" && block.text.startsWith(GOAL_MARK)
        ? { ...block, text: "[Left out: a message meant for the parent alone.]" }
        : block,
    );
    return [{ ...message, content }];
  });
}
