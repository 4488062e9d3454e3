import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { toLogEntry } from "../../effects/log/facts.ts";
import type { Store } from "../../effects/log/store.ts";
import { isOpen, type State, type Thread, unmergedThreads } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { clip, formatCost, formatTokens, indented, plural } from "../../reducers/text.ts";
import { goalSummary } from "./goal-text.ts";
import { narrate } from "./narrate.ts";

const SHOWN_EVENTS = 300;
const SHOWN_THREADS = 100;

const eventsOf = (entry: SessionEntry): WeftEvent[] =>
  toLogEntry(entry).facts.flatMap((fact) => (fact.kind === "events" ? fact.events : []));
const fileList = (files: Iterable<string>): string => clip([...new Set(files)].join(", "), 1000);

function timeline(events: readonly WeftEvent[], state: State): string[] {
  const lines: string[] = [];
  let laterDay: string | undefined;
  let shown = 0;
  // From the end, so that a long night costs no more to show than a short one.
  for (const event of events.toReversed()) {
    const text = narrate(event, state);
    if (!text) continue;
    const time = new Date(event.at);
    if (laterDay && laterDay !== time.toDateString()) lines.push(laterDay);
    laterDay = time.toDateString();
    if (shown++ === SHOWN_EVENTS) return ["Earlier events are in the session file.", laterDay, ...lines.reverse()];
    lines.push(`${time.toTimeString().slice(0, 8)}  ${text}`);
  }
  return laterDay ? [laterDay, ...lines.reverse()] : [];
}

function costs(threads: readonly Thread[], events: readonly WeftEvent[]): string[] {
  const ended = events.filter((event) => "report" in event);
  const reports = Map.groupBy(ended, ({ threadId }) => threadId);
  const shown = threads.slice(-SHOWN_THREADS);
  const width = Math.max(...shown.map(({ name }) => name.length));
  return shown.map(({ id, name, status, usage }) => {
    const files = fileList(reports.get(id)?.flatMap(({ report }) => report.files) ?? []);
    const figures = `${formatCost(usage.cost).padStart(7)}  ${formatTokens(usage.tokens).padStart(4)} tokens`;
    return `${name.padEnd(width)}  ${status.padEnd(8)}  ${figures}${files && `  wrote ${files}`}`;
  });
}

/** What the parent itself changed with `edit` and `write`, since the latest goal began. */
function parentFiles(branch: readonly SessionEntry[]): string[] {
  const start = branch.findLastIndex((entry) => eventsOf(entry).some(({ type }) => type === "goal.started"));
  const messages = branch.slice(start + 1).flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const succeeded = new Set(
    messages.flatMap((message) => (message.role === "toolResult" && !message.isError ? [message.toolCallId] : [])),
  );
  return messages
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .flatMap((call) =>
      call.type === "toolCall" && ["edit", "write"].includes(call.name) && succeeded.has(call.id)
        ? [String(call.arguments.path)]
        : [],
    );
}

function nextSteps(state: State, threads: readonly Thread[]): string[] {
  const { goal } = state;
  const each = (applies: (thread: Thread) => boolean, step: (name: string) => string): string[] =>
    threads
      .filter((thread) => thread.status !== "closed" && applies(thread))
      .slice(-10)
      .map(({ name }) => step(name));
  const unmerged = unmergedThreads(state).filter((thread) => !isOpen(thread));
  const causes = {
    limit: "Raise the limit to go on, as in /goal resume --max-cost 10.",
    overrun: "See to what held up the turn, then /goal resume.",
    error: "Fix the error above, then /goal resume.",
    stall: "Say what to try next, or sharpen the objective with /goal edit. Then /goal resume.",
  } as Partial<Record<string, string>>;
  const forGoal = {
    active: "Nothing: the goal is at work. /goal pause stops it.",
    paused: causes[goal?.pauseCause ?? ""] ?? "/goal resume goes on, together with the goal's interrupted threads.",
    blocked: "Remove the blocker, then /goal resume.",
    complete:
      unmerged.length > 0
        ? "The goal is complete, but this work is not in the checkout:"
        : "Look over the changes with /weft diff; the goal needs nothing more.",
  };
  const comesBackWithGoal = (thread: Thread): boolean => thread.goalId !== undefined && thread.goalId === goal?.id;
  return [
    ...(goal ? [forGoal[goal.status]] : []),
    ...each(
      ({ question }) => question !== undefined,
      (name) => `Answer ${name}: /subagents steer ${name} <answer>`,
    ),
    ...unmerged.map(({ name }) => `Unmerged: see /subagents diff ${name}, then /subagents merge ${name}`),
    ...each(
      (thread) => thread.report?.cause !== undefined && !comesBackWithGoal(thread),
      (name) => `Let ${name} go on: /subagents resume ${name}`,
    ),
  ];
}

/** The story of this branch, from the log alone. */
export function logText(store: Store, reader: Pick<ExtensionContext["sessionManager"], "getBranch">): string {
  store.sync();
  const { state } = store;
  const branch = reader.getBranch();
  const events = branch.flatMap(eventsOf);
  const threads = [...state.threads.values()];
  const threadCost = formatCost(threads.reduce((sum, { usage }) => sum + usage.cost, 0));
  const changed = [
    ...parentFiles(branch),
    ...events.flatMap((event) => {
      if (event.type === "worktree.merged") return event.files;
      return "report" in event && !state.threads.get(event.threadId)?.spec.worktreeId ? event.report.files : [];
    }),
  ];
  const sections: Array<[string, string[]]> = [
    ["Timeline", timeline(events, state)],
    [`Threads: ${threads.length}, for ${threadCost}`, costs(threads, events)],
    [`Changed: ${plural(new Set(changed).size, "file")}`, changed.length > 0 ? [fileList(changed)] : []],
    ["Next", nextSteps(state, threads)],
  ];
  const parts = sections.flatMap(([title, lines]) =>
    lines.length > 0 ? [`${title}\n${indented(lines.join("\n"))}`] : [],
  );
  return [...(state.goal ? [goalSummary(store, state.goal, 400)] : []), ...parts].join("\n\n");
}
