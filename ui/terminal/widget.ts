import type { SessionEntry, Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { logs } from "../../effects/log/facts.ts";
import type { Goal, State, Thread } from "../../machines/state.ts";
import { isFinished, isOpen, openThreads, unmergedThreads } from "../../machines/state.ts";
import { goalCardLines } from "../views/goal-card.ts";
import { cachedView } from "../views/lines.ts";
import type { ThreadRows } from "../views/thread-rows.ts";
import { threadRowLines } from "../views/thread-rows.ts";
import { type ChangedFiles, cardOf, goalCardOf } from "./cards.ts";
import type { LiveParts } from "./live-parts.ts";

const WIDGET = "weft";
const LINGERS_MS = 30_000;
const MAX_CARD_LINES = 7;
const MAX_THREAD_LINES = 6;
/** With fewer rows than this, a dialog needs them all. */
const ROOMY_ROWS = 40;

/** Whether the user has said anything since Weft last logged something, and so has seen how things stand. */
function hasMovedOn(branch: readonly SessionEntry[]): boolean {
  const last = branch.findLast(
    (entry) =>
      (entry.type === "message" && entry.message.role === "user") || logs(entry, "goal.completed", "thread.orphaned"),
  );
  return last?.type === "message";
}

const URGENCY = ["asking", "stopping", "backingOff", "working", undefined];

/** Keeps the goal's card and the threads' rows above the editor, for as long as there is something to show. */
export function showWidget({ session, runtime, tui, typing }: LiveParts, changes: ChangedFiles): void {
  const { pi, ctx, settings, lifetime, user } = session;
  const { store } = runtime;
  const hint = settings.ui.panelKey || "/subagents";
  /** The threads that have been open since the rows appeared. */
  const recent = new Set<string>();
  /** A complete goal and orphans stay in view until the user has come back. */
  let isNews = false;
  let isShown = false;
  let linger: NodeJS.Timeout | undefined;
  let threads: { state: State; rows: ThreadRows } | undefined;

  const shownGoal = ({ goal }: State): Goal | undefined =>
    settings.ui.card && (goal?.status !== "complete" || isNews) ? goal : undefined;

  function threadRows(state: State): ThreadRows {
    if (threads?.state === state) return threads.rows;
    // Closed work has been seen to, so it is only mentioned when the user comes back.
    const unmerged = unmergedThreads(state).filter((thread) => (isNews ? !isOpen(thread) : isFinished(thread)));
    const orphans = isNews ? [...state.threads.values()].filter(({ status }) => status === "orphaned") : [];
    const open = openThreads(state).sort((a, b) => URGENCY.indexOf(a.phase) - URGENCY.indexOf(b.phase));
    const listed = [...new Set([...open, ...orphans, ...unmerged])];
    const counted = new Set([
      ...listed,
      ...[...recent].flatMap((id) => state.threads.get(id) ?? []).filter(({ status }) => status !== "closed"),
    ]);
    const rows = {
      threads: [...counted],
      listed,
      unmerged: unmerged.length,
      cardOf: (one: Thread) => cardOf(runtime, one),
    };
    threads = { state, rows };
    return rows;
  }

  const hasThreads = (state: State): boolean => settings.ui.widget && threadRows(state).threads.length > 0;

  function lines(theme: Theme, width: number): string[] {
    const { state } = store;
    const { rows } = tui.terminal;
    if (lifetime.ended || (user.isAsked && rows < ROOMY_ROWS)) return [];
    const goal = shownGoal(state);
    const height = (most: number): number => Math.max(1, Math.min(most, Math.floor((rows - 6) / 4)));
    const card =
      goal &&
      goalCardLines(goalCardOf(runtime, goal, changes), hint, theme, width, rows < 20 ? height(2) : MAX_CARD_LINES);
    if (!hasThreads(state) || (card && rows < 12)) return card ?? [];
    return [
      ...(card ?? []),
      ...threadRowLines(threadRows(state), card ? "" : hint, theme, width, height(MAX_THREAD_LINES)),
    ];
  }

  function update(): void {
    const { state, readOnly } = store;
    threads = undefined;
    const isWanted = !readOnly && (shownGoal(state) !== undefined || hasThreads(state));
    // The panel hides it, and laying it out for every frame of that would be wasted.
    const draw = (theme: Theme): Component =>
      cachedView(
        (width) => lines(theme, width),
        () => (typing.panel?.isShown ? [] : [Symbol()]),
      );
    if (isWanted !== isShown) ctx.ui.setWidget(WIDGET, isWanted ? (_tui, theme) => draw(theme) : undefined);
    isShown = isWanted;
  }

  const forget = lifetime.guard(() => {
    recent.clear();
    update();
    tui.requestRender();
  });
  store.subscribe(({ events, restored }) => {
    const { open } = store.state;
    if (restored) isNews = !hasMovedOn(ctx.sessionManager.getBranch());
    isNews ||= events.some(({ type }) => type === "goal.completed" || type === "thread.orphaned");
    for (const id of open.keys()) recent.add(id);
    if (open.size > 0) {
      clearTimeout(linger);
      linger = undefined;
    } else if (recent.size > 0) linger ??= setTimeout(forget, LINGERS_MS);
    update();
  });
  pi.on("message_start", ({ message }) => {
    if (message.role !== "user") return;
    isNews = false;
    update();
  });
  lifetime.onEnd(() => clearTimeout(linger));
}
