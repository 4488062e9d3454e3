import type { TUI } from "@earendil-works/pi-tui";
import { lazy } from "../../effects/os/lazy.ts";
import { onInterrupt } from "../../effects/pi/terminal.ts";
import type { Uses } from "../../effects/session/session.ts";
import { activeGoal, type Thread } from "../../machines/state.ts";
import type { Threads } from "../tools/action-context.ts";
import { view } from "../views/lines.ts";
import { widgetLines } from "../views/thread-card.ts";
import type { Panel } from "./panel.ts";

const loadPanel = lazy(() => import("./panel.ts"));

const WIDGET = "weft-threads";
const WIDGET_LINGERS_MS = 30_000;
const TICK_MS = 1000;
/** Many threads streaming at once share one repaint. */
const PANEL_REPAINT_MS = 100;

/** The part of the terminal that follows goals and threads: the widget, the panel, the clocks and Escape. */
export class LiveTerminal {
  readonly #tui: TUI;
  readonly #session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;
  readonly #threads: Threads;
  /** The threads that have been open since the widget appeared. */
  readonly #recent = new Set<string>();
  readonly #timers: Partial<Record<"tick" | "linger" | "repaint", NodeJS.Timeout>> = {};
  #panel: Panel | undefined;
  #closePanel: (() => void) | undefined;

  constructor(session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">, threads: Threads, tui: TUI) {
    const { store, loop, monitor } = threads;
    this.#tui = tui;
    this.#session = session;
    this.#threads = threads;
    store.subscribe(() => this.#update());
    monitor.onProgress = () => this.#repaintPanelSoon();
    onInterrupt(
      session.ctx.ui,
      tui,
      session.lifetime.guard(() => loop.escape()),
    );
    session.lifetime.onEnd(() => {
      for (const timer of Object.values(this.#timers)) clearTimeout(timer);
      this.#closePanel?.();
    });
  }

  async openPanel(): Promise<void> {
    const { Panel } = await loadPanel();
    const session = this.#session;
    if (this.#closePanel || session.lifetime.ended) return;
    // A dialog that opens underneath could be neither seen nor answered.
    const stopListening = session.user.onDialog(() => this.#closePanel?.());
    session.user.isBrowsing = true;
    await session.ctx.ui.custom<void>(
      (tui, theme, _keys, close) => {
        this.#closePanel = close;
        this.#panel = new Panel(session, this.#threads, tui, theme, close);
        return this.#panel;
      },
      { overlay: true, overlayOptions: { width: "100%", maxHeight: "100%", anchor: "top-left" } },
    );
    session.user.isBrowsing = false;
    stopListening();
    this.#panel = undefined;
    this.#closePanel = undefined;
  }

  #update(): void {
    const session = this.#session;
    const { store } = this.#threads;
    const timers = this.#timers;
    const isLive = !store.readOnly && (store.state.open.size > 0 || activeGoal(store.state) !== undefined);
    if (isLive) timers.tick ??= setInterval(() => this.#tui.requestRender(), TICK_MS);
    else this.#cancel("tick");
    if (session.settings.ui.widget && !store.readOnly) this.#updateWidget();
    this.#repaintPanelSoon();
    this.#tui.requestRender();
  }

  #updateWidget(): void {
    const session = this.#session;
    const { store } = this.#threads;
    const { ui } = session.ctx;
    const wasShown = this.#recent.size > 0;
    for (const id of store.state.open.keys()) this.#recent.add(id);
    const threads = (): Thread[] => [...this.#recent].flatMap((id) => store.state.threads.get(id) ?? []);
    const hint = session.settings.ui.panelKey || "/subagents";
    if (!wasShown && this.#recent.size > 0)
      ui.setWidget(WIDGET, (_tui, theme) => view((width) => widgetLines(threads(), hint, theme, width)));
    const hide = session.lifetime.guard(() => {
      this.#cancel("linger");
      this.#recent.clear();
      ui.setWidget(WIDGET, undefined);
    });
    if (store.state.open.size > 0) this.#cancel("linger");
    else if (wasShown) this.#timers.linger ??= setTimeout(hide, WIDGET_LINGERS_MS);
  }

  #repaintPanelSoon(): void {
    if (!this.#panel) return;
    const repaint = this.#session.lifetime.guard(() => {
      this.#cancel("repaint");
      this.#panel?.refresh();
      this.#tui.requestRender();
    });
    this.#timers.repaint ??= setTimeout(repaint, PANEL_REPAINT_MS);
  }

  #cancel(name: "tick" | "linger" | "repaint"): void {
    clearTimeout(this.#timers[name]);
    this.#timers[name] = undefined;
  }
}
