import type { ExtensionAPI, ToolRenderers } from "@earendil-works/pi-coding-agent";
import { type Component, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { ENTRY_TYPE, MESSAGE_TYPE } from "../../effects/log/names.ts";
import type { Store } from "../../effects/log/store.ts";
import type { MessageDetails } from "../../effects/parent/messages.ts";
import { worktreeOf } from "../../machines/state.ts";
import { readEntry } from "../../reducers/entry.ts";
import { upcastDetails } from "../../reducers/upcast.ts";
import type { ThreadDetails } from "../tools/thread-actions.ts";
import { cachedView, plainBlock, plainLine, signed } from "../views/lines.ts";
import { messageLines } from "../views/message.ts";
import { narrate } from "../views/narrate.ts";
import { cardLines } from "../views/thread-card.ts";
import type { ThreadSources } from "../views/thread-text.ts";
import { cardOf } from "./cards.ts";

/** Transitions that the model's own tool rows do not tell already. */
const ANNOUNCED =
  /^goal\.(started|edited|resumed|options_changed|wait_requested|spaced_out|backed_off|paused|blocked|completed|cleared)$/;
const COLLAPSED_THREADS = 8;

/** The threads of a tool row, if the call has any. */
export function threadRows(
  sources: ThreadSources,
  isFullscreen: boolean,
  ...[result, options, theme]: Parameters<NonNullable<ToolRenderers["renderResult"]>>
): Component | undefined {
  const ids = (result.details as ThreadDetails | undefined)?.threadIds ?? [];
  const { store, monitor } = sources;
  if (!ids.some((id) => store.state.threads.has(id))) return undefined;
  const shown = options.expanded ? ids : ids.slice(0, COLLAPSED_THREADS);
  const detail = options.expanded ? "all" : ids.length === 1 ? "latest" : "line";
  const render = (width: number): string[] => [
    ...shown
      .flatMap((id) => store.state.threads.get(id) ?? [])
      .flatMap((thread) => cardLines(cardOf(sources, thread), detail, theme, width)),
    ...(shown.length < ids.length ? [theme.fg("dim", `and ${ids.length - shown.length} more`)] : []),
  ];
  const inputs = (): unknown[] =>
    shown.flatMap((id) => {
      const thread = store.state.threads.get(id);
      const second = store.state.open.has(id) && Math.floor(Date.now() / 1000);
      return [thread, second, monitor.progress.get(id), thread && worktreeOf(store.state, thread)];
    });
  // In regular mode a row that changes after it has scrolled away forces a full redraw, which wipes the scrollback.
  return cachedView(render, isFullscreen || options.isPartial ? inputs : undefined);
}

/** Shows changes of the goal, and what Weft tells the model. */
export function registerRenderers(pi: ExtensionAPI, store: Store): void {
  pi.registerEntryRenderer(ENTRY_TYPE, ({ data }, _options, theme) => {
    const read = readEntry(data);
    const events = read.kind === "events" ? read.events.filter(({ type }) => ANNOUNCED.test(type)) : [];
    if (events.length === 0) return undefined;
    // The objective follows as the user's own message.
    const lines = events.map((event) =>
      event.type === "goal.started" ? "▸ Goal started" : plainLine(narrate(event, store.state) ?? ""),
    );
    return cachedView((width) =>
      lines.flatMap((line) => wrapTextWithAnsi(signed(theme, line), Math.max(2, width - 2))).map((line) => ` ${line}`),
    );
  });
  pi.registerMessageRenderer<MessageDetails>(MESSAGE_TYPE, ({ content, details }, { expanded }, theme) => {
    const blocks =
      typeof content === "string" ? [content] : content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    return cachedView((width) => messageLines(blocks, upcastDetails(Object(details), blocks), expanded, theme, width));
  });
  pi.registerMarkdownTransformer((markdown, { messageType }) => {
    const objective =
      messageType === "user"
        ? /^\[Weft goal \w+\][^\n]*\n<objective>\n(.*)\n<\/objective>\n/s.exec(markdown)?.[1]
        : undefined;
    return objective ? plainBlock(objective) : markdown;
  });
}
