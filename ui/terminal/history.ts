// How Weft's entries, messages and tool rows read in the conversation.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type Component, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { ENTRY_TYPE, MESSAGE_TYPE } from "../../effects/log/names.ts";
import type { MessageDetails } from "../../effects/parent/messages.ts";
import type { State } from "../../machines/state.ts";
import { EMPTY_STATE, isOpen, worktreeOf } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { readEntry } from "../../reducers/entry.ts";
import { upcastDetails } from "../../reducers/upcast.ts";
import type { ThreadDetails } from "../tools/thread-actions.ts";
import { cachedView, lastLines, plainBlock, plainLine, signed, timeOf } from "../views/lines.ts";
import { messageLines } from "../views/message.ts";
import { narrate } from "../views/narrate.ts";
import { objectiveIn } from "../views/spoken.ts";
import { cardLines, spawnedLines } from "../views/thread-card.ts";
import { cardOf } from "./cards.ts";
import type { RowSources } from "./row-sources.ts";
import { rowSourcesOf } from "./row-sources.ts";
import type { ResultRenderer } from "./tool-rows.ts";

/** Transitions that the model's own tool rows do not tell already. */
const ANNOUNCED =
  /^goal\.(started|edited|resumed|options_changed|wait_requested|spaced_out|backed_off|trial_ended|measured|paused|blocked|completed|cleared)$/;
const COLLAPSED_THREADS = 8;
const SHOWN_OUTPUT_LINES = 6;

function threadRows(rows: RowSources, ...[result, options, theme]: Parameters<ResultRenderer>): Component | undefined {
  const ids = (result.details as ThreadDetails | undefined)?.threadIds ?? [];
  if (ids.length === 0) return undefined;
  const shown = options.expanded ? ids : ids.slice(0, COLLAPSED_THREADS);
  const detail = options.expanded ? "all" : ids.length === 1 ? "latest" : "line";
  // In regular mode a row that changes after it has scrolled away forces a full redraw, which wipes the scrollback.
  const isLive = (): boolean => rows.isFullscreen() || options.isPartial;
  function render(width: number): string[] {
    const sources = rows.threads;
    const linesOf = (id: string): string[] => {
      const thread = sources?.store.state.threads.get(id);
      if (!thread || !sources) return [];
      if (isLive()) return cardLines(cardOf(sources, thread), detail, theme, width);
      if (isOpen(thread)) return spawnedLines(thread, theme);
      return cardLines({ ...cardOf(sources, thread), doing: thread.report?.cause ?? "" }, detail, theme, width);
    };
    const more = shown.length < ids.length ? [theme.fg("dim", `and ${ids.length - shown.length} more`)] : [];
    return [...shown.flatMap(linesOf), ...more];
  }
  function inputs(): unknown[] {
    const { store, monitor } = rows.threads ?? {};
    return shown.flatMap((id): unknown[] => {
      const thread = store?.state.threads.get(id);
      if (!store || !thread || !isLive()) return [thread !== undefined];
      const second = isOpen(thread) && Math.floor(Date.now() / 1000);
      return [thread, second, monitor?.progress.get(id), worktreeOf(store.state, thread)];
    });
  }
  return cachedView(render, inputs);
}

function checkOutput({ threads: sources }: RowSources): string[] {
  const isChecking = sources?.store.state.goal?.tags.includes("checking");
  return isChecking ? lastLines(sources?.monitor.commandOutput ?? "", SHOWN_OUTPUT_LINES) : [];
}

/** Registers the renderers, once. What they draw from may be filled in later. */
export function drawHistory(pi: ExtensionAPI): RowSources {
  const rows = rowSourcesOf(pi);
  if (rows.threadRows) return rows;
  rows.threadRows = (...args) => threadRows(rows, ...args);
  rows.checkOutput = () => checkOutput(rows);

  pi.registerEntryRenderer(ENTRY_TYPE, ({ data }, _options, theme) => {
    const read = readEntry(data);
    const events = read.kind === "events" ? read.events.filter(({ type }) => ANNOUNCED.test(type)) : [];
    const state = (): State => rows.threads?.store.state ?? EMPTY_STATE;
    const linesOf = (event: WeftEvent, width: number): string[] => {
      // The objective follows as the user's own message.
      const words = event.type === "goal.started" ? "▸ Goal started" : plainLine(narrate(event, state()) ?? "");
      return wrapTextWithAnsi(`${theme.fg("dim", timeOf(event.at))} ${signed(theme, words)}`, Math.max(2, width - 2));
    };
    const render = (width: number): string[] =>
      events.flatMap((event) => linesOf(event, width)).map((line) => ` ${line}`);
    return events.length > 0 ? cachedView(render, () => [state() === EMPTY_STATE]) : undefined;
  });

  pi.registerMessageRenderer<MessageDetails>(MESSAGE_TYPE, ({ content, details }, { expanded }, theme) => {
    const blocks =
      typeof content === "string" ? [content] : content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    return cachedView((width) => messageLines(blocks, upcastDetails(Object(details), blocks), expanded, theme, width));
  });

  pi.registerMarkdownTransformer((markdown, { messageType }) => {
    const objective = messageType === "user" ? objectiveIn(markdown) : undefined;
    return objective ? plainBlock(objective) : markdown;
  });
  return rows;
}
