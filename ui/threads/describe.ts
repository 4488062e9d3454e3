import { titleOf } from "../../effects/parent/report-text.ts";
import type { Runtime } from "../../effects/runtime.ts";
import type { Hindrance } from "../../machines/scheduler.ts";
import { hasUnmergedWork, isFinished, isOpen, type Thread, worktreeOf } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, formatCost, formatDuration, formatTokens, oneLine, plural } from "../../reducers/text.ts";
import { workedMs } from "../../reducers/thread.ts";

function waitingFor(hindrance: Hindrance | undefined): string {
  switch (hindrance?.kind) {
    case "chain":
      return `after ${hindrance.thread.name}`;
    case "writer":
      return `waits for writer ${hindrance.thread.name}`;
    case "coolDown":
      return "waits out a rate limit";
    case "lock":
      return `waits for ${hindrance.holder}`;
    default:
      return "waits for a free slot";
  }
}

/** What a thread is doing, or how it ended, in a few words. */
export function doing({ store, supervisor, workshop }: Runtime, thread: Thread, now: number): string {
  const progress = workshop.progress.get(thread.id);
  if (thread.status === "queued") return waitingFor(supervisor.waiting.get(thread.id));
  if (thread.status !== "active")
    return thread.report?.cause ?? (hasUnmergedWork(store.state, thread) ? "not merged yet" : "");
  if (thread.stop) return progress?.activity ? `stopping after ${progress.activity}` : "stopping";
  if (thread.question) return `asks: ${thread.question.text}`;
  if (thread.backOff) return `retries in ${formatDuration(thread.backOff.until - now)}: ${thread.backOff.cause}`;
  return progress?.activity || thread.note || (progress?.streaming ? "writing" : "thinking");
}

const usageText = (thread: Thread, now: number): string =>
  `${formatDuration(workedMs(thread, now))}, ${plural(thread.turns, "turn")}, ${formatTokens(thread.usage.tokens)} tokens, ${formatCost(thread.usage.cost)}`;

export function threadLine(runtime: Runtime, thread: Thread): string {
  const now = Date.now();
  const activity = oneLine(doing(runtime, thread, now), 200);
  return `${thread.name} (${thread.id}): ${thread.status}${activity && `, ${activity}`} [${usageText(thread, now)}]`;
}

export function threadList(runtime: Runtime): string {
  const { open, threads } = runtime.store.state;
  const finished = [...threads.values()].filter(isFinished);
  const section = (title: string, all: Thread[], shown: Thread[]): string[] => [
    `${title} (${all.length})${shown.length < all.length ? `, the latest ${shown.length}` : ""}`,
    ...shown.map((thread) => `  ${threadLine(runtime, thread)}`),
  ];
  const active = [...open.values()];
  return [
    ...section("Active", active, active),
    ...section("Done", finished, finished.slice(-LIMITS.listedDoneThreads)),
  ].join("\n");
}

/** Everything about a thread but its report. */
export function threadDossier(runtime: Runtime, thread: Thread): string {
  const { spec } = thread;
  const facts = {
    Task: clip(thread.task, 2000),
    Role: spec.role,
    Model: `${spec.model}, thinking ${spec.thinking}`,
    Tools: `${spec.tools.join(", ") || "none"} (${spec.access === "read" ? "reader" : "writer"})`,
    Folder: worktreeOf(runtime.store.state, thread)?.path ?? spec.cwd,
    Usage: usageText(thread, Date.now()),
    Now: isOpen(thread) ? oneLine(doing(runtime, thread, Date.now()), 400) : undefined,
    Note: thread.note,
    Remarks: thread.remarks.join(" "),
    "Unread messages": thread.steers.length || undefined,
    "Recent calls": runtime.workshop.progress.get(thread.id)?.calls.slice(-10).join("; "),
    Transcript: thread.transcript,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? [`  ${label}: ${value}`] : []));
  return [`${titleOf(thread)}: ${thread.status}, attempt ${thread.attempt}`, ...lines].join("\n");
}
