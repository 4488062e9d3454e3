import { hasUnmergedWork, type State, type Thread, type ThreadMessage } from "../../machines/state.ts";
import { awaitsAnswer } from "../../machines/thread/resume.ts";
import { clip, fairShare, head, oneLine, quoted } from "../../reducers/text.ts";

export interface Wording {
  /** The names under which the thread tool and the goal tool are registered. */
  tool: string;
  goalTool: string;
  maxBatchBytes: number;
}

const callText = ({ tool }: Wording, fields: Record<string, unknown>): string => `${tool} ${JSON.stringify(fields)}`;

export const titleOf = (thread: Thread): string => `Thread ${thread.name} (${thread.id})`;

/** A report, or the page of it that starts at `offset`. */
export function reportText(state: State, thread: Thread, page: string, offset: number, wording: Wording): string {
  const { report, status, name: threadId } = thread;
  const now = state.threads.get(thread.id) ?? thread;
  const isLatest = now.attempt === thread.attempt && now.status !== "closed";
  const attempt = now.attempt > 1 ? `, attempt ${thread.attempt}` : "";
  const lines = [`${titleOf(thread)}${attempt}: ${status}.${report?.cause ? ` ${report.cause}` : ""}`];
  if (page) lines.push(quoted(status === "done" ? "report" : "partial_report", page));
  const end = offset + page.length;
  if (end < (report?.chars ?? 0)) {
    const rest = isLatest ? callText(wording, { action: "collect", threadId, offset: end }) : thread.transcript;
    lines.push(`[Cut at character ${end} of ${report?.chars}. The rest: ${rest}]`);
  }
  if (report?.files.length) lines.push(`Files changed: ${clip(report.files.join(", "), 2000)}`);
  lines.push(...(report?.notes ?? []));
  for (const steer of thread.steers) lines.push(`Unread, it came too late: "${oneLine(steer.message, 200)}"`);
  if (!isLatest) return [...lines, `It has since been ${now.status === "closed" ? "closed" : "resumed"}.`].join("\n");
  if (awaitsAnswer(now, "parent") && thread.question)
    lines.push(`Its question is open; answer with steer:\n${quoted("question", thread.question.text)}`);
  if (hasUnmergedWork(state, now))
    lines.push(`Its work is in a worktree. Apply it: ${callText(wording, { action: "merge", threadId })}`);
  if (now.stoppedBy === "user" && status !== "done") lines.push("The user stopped it. Resume it only if they ask.");
  else if (status !== "done") lines.push(`If it should go on: ${callText(wording, { action: "resume", threadId })}`);
  return lines.join("\n");
}

function messageText(state: State, { kind, thread }: ThreadMessage, text: string, wording: Wording): string {
  const threadId = thread.name;
  switch (kind) {
    case "report":
      return reportText(state, thread, text, 0, wording);
    case "note":
      return `${titleOf(thread)} is still working.\n${quoted("note", text)}`;
    case "stuck":
      return `${titleOf(thread)} was asked to stop, but this is still running:\n${quoted("call", text)}\nTo kill it, at the risk of a half-made change: ${callText(wording, { action: "interrupt", threadId, force: true })}`;
    case "question":
      return `${titleOf(thread)} ${thread.question?.reminded ? "is still waiting. If you do not answer now, it decides alone" : "asks, and waits"}:\n${quoted("question", text)}\nAnswer: ${callText(wording, { action: "steer", threadId, message: "…" })}`;
  }
}

/** Several messages as one text, within `maxBatchBytes` of the children's words. */
export function messagesText(state: State, messages: readonly ThreadMessage[], wording: Wording): string {
  const share = fairShare(
    messages.map(({ text }) => Buffer.byteLength(text)),
    wording.maxBatchBytes,
  );
  const fitted = ({ kind, text }: ThreadMessage): string =>
    kind === "report" ? head(text, new TextEncoder().encodeInto(text, new Uint8Array(share)).read) : text;
  return messages.map((message) => messageText(state, message, fitted(message), wording)).join("\n\n");
}
