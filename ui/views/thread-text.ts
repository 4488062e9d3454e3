import type { Store } from "../../effects/log/store.ts";
import { titleOf } from "../../effects/parent/report-text.ts";
import type { ThreadMonitor } from "../../effects/threads/monitor.ts";
import { hasUnmergedWork, isFinished, isOpen, type Thread, worktreeOf } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, formatCost, formatDuration, formatTokens, oneLine, plural } from "../../reducers/text.ts";
import { workedMs } from "../../reducers/thread/reduce.ts";

/** What the texts about threads are drawn from. */
export interface ThreadSources {
  store: Store;
  monitor: ThreadMonitor;
}

function waitingFor(reason: ReturnType<ThreadMonitor["waitReason"]>): string {
  switch (reason.kind) {
    case "chain":
      return `after ${reason.thread.name}`;
    case "writer":
      return `waits for writer ${reason.thread.name}`;
    case "coolDown":
      return "waits out a rate limit";
    case "lock":
      return `waits for ${reason.holder}`;
    case "merge":
      return `waits for the merge of ${reason.thread.name}`;
    case "undo":
      return "waits for an undo or a trial";
    case "slot":
      return "waits for a free slot";
  }
}

/** What a thread is doing, or how it ended, in a few words. */
export function doing({ store, monitor }: ThreadSources, thread: Thread, now: number): string {
  const progress = monitor.progress.get(thread.id);
  if (thread.status === "queued") return waitingFor(monitor.waitReason(thread));
  if (thread.status !== "active")
    return thread.report?.cause ?? (hasUnmergedWork(store.state, thread) ? "not merged yet" : "");
  if (thread.stop) return progress?.activity ? `stopping after ${progress.activity}` : "stopping";
  if (thread.question) return `asks: ${thread.question.text}`;
  if (thread.backOff) return `retries in ${formatDuration(thread.backOff.until - now)}: ${thread.backOff.cause}`;
  return progress?.activity || thread.note || (progress?.streaming ? "replying" : "thinking");
}

const usageText = (thread: Thread, now: number): string =>
  `${formatDuration(workedMs(thread, now))}, ${plural(thread.turns, "turn")}, ${formatTokens(thread.usage.tokens)} tokens, ${formatCost(thread.usage.cost)}`;

export function threadLine(sources: ThreadSources, thread: Thread): string {
  const now = Date.now();
  const activity = oneLine(doing(sources, thread, now), 200);
  return `${thread.name} (${thread.id}): ${thread.status}${activity && `, ${activity}`} [${usageText(thread, now)}]`;
}

export function threadList(sources: ThreadSources): string {
  const { open, threads } = sources.store.state;
  const finished = [...threads.values()].filter(isFinished);
  const section = (title: string, all: Thread[], shown: Thread[]): string[] => [
    `${title} (${all.length})${shown.length < all.length ? `, the latest ${shown.length}` : ""}`,
    ...shown.map((thread) => `  ${threadLine(sources, thread)}`),
  ];
  const active = [...open.values()];
  return [
    ...section("Active", active, active),
    ...section("Done", finished, finished.slice(-LIMITS.listedDoneThreads)),
  ].join("\n");
}

/** Everything about a thread but its report. */
export function threadDetails(sources: ThreadSources, thread: Thread): string {
  const { spec } = thread;
  const facts = {
    Task: clip(thread.task, 2000),
    "Follow-up": thread.followUp && clip(thread.followUp, 2000),
    Role: spec.role,
    Model: `${spec.model}, thinking ${spec.thinking}`,
    Tools: `${spec.tools.join(", ") || "none"} (${spec.access === "read" ? "reader" : "writer"})`,
    Folder: worktreeOf(sources.store.state, thread)?.path ?? spec.cwd,
    Usage: usageText(thread, Date.now()),
    Now: isOpen(thread) ? oneLine(doing(sources, thread, Date.now()), 400) : undefined,
    Note: thread.note,
    Remarks: thread.remarks.join(" "),
    "Unread messages": thread.steers.length || undefined,
    "Recent calls": sources.monitor.progress.get(thread.id)?.calls.slice(-10).join("; "),
    Transcript: thread.transcript,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? [`  ${label}: ${value}`] : []));
  return [`${titleOf(thread)}: ${thread.status}, attempt ${thread.attempt}`, ...lines].join("\n");
}
