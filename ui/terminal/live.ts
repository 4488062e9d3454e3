import type { Component, TUI } from "@earendil-works/pi-tui";
import { getKeybindings } from "@earendil-works/pi-tui";
import { lazy } from "../../effects/lazy.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { activeGoal, type Thread } from "../../machines/state.ts";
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
  readonly #runtime: Runtime;
  /** The threads that have been open since the widget appeared. */
  readonly #recent = new Set<string>();
  readonly #timers: Partial<Record<"tick" | "linger" | "repaint", NodeJS.Timeout>> = {};
  #panel: Panel | undefined;
  #closePanel: (() => void) | undefined;

  constructor(runtime: Runtime, tui: TUI) {
    const { session, store, workshop } = runtime;
    this.#tui = tui;
    this.#runtime = runtime;
    store.subscribe(() => this.#update());
    workshop.onProgress = () => this.#repaintPanelSoon();
    session.ctx.ui.onTerminalInput((data) => void this.#watchEscape(data));
    session.onClose(() => {
      for (const timer of Object.values(this.#timers)) clearTimeout(timer);
      this.#closePanel?.();
    });
    this.#update();
  }

  async openPanel(): Promise<void> {
    const { Panel } = await loadPanel();
    const { session } = this.#runtime;
    if (this.#closePanel || session.closed) return;
    // A dialog that opens underneath could be neither seen nor answered.
    const stopListening = session.onDialog(() => this.#closePanel?.());
    await session.ctx.ui.custom<void>(
      (tui, theme, _keys, close) => {
        this.#closePanel = close;
        this.#panel = new Panel(this.#runtime, tui, theme, close);
        return this.#panel;
      },
      { overlay: true, overlayOptions: { width: "100%", maxHeight: "100%", anchor: "top-left" } },
    );
    stopListening();
    this.#panel = undefined;
    this.#closePanel = undefined;
  }

  #update(): void {
    const { session, store } = this.#runtime;
    const timers = this.#timers;
    const isLive = !store.readOnly && (store.state.open.size > 0 || activeGoal(store.state) !== undefined);
    if (isLive) timers.tick ??= setInterval(() => this.#tui.requestRender(), TICK_MS);
    else this.#cancel("tick");
    if (session.settings.ui.widget && !store.readOnly) this.#updateWidget();
    this.#repaintPanelSoon();
    this.#tui.requestRender();
  }

  #updateWidget(): void {
    const { session, store } = this.#runtime;
    const { ui } = session.ctx;
    const wasShown = this.#recent.size > 0;
    for (const id of store.state.open.keys()) this.#recent.add(id);
    const threads = (): Thread[] => [...this.#recent].flatMap((id) => store.state.threads.get(id) ?? []);
    const hint = session.settings.ui.panelKey || "/subagents";
    if (!wasShown && this.#recent.size > 0)
      ui.setWidget(WIDGET, (_tui, theme) => view((width) => widgetLines(threads(), hint, theme, width)));
    const hide = session.guard(() => {
      this.#cancel("linger");
      this.#recent.clear();
      ui.setWidget(WIDGET, undefined);
    });
    if (store.state.open.size > 0) this.#cancel("linger");
    else if (wasShown) this.#timers.linger ??= setTimeout(hide, WIDGET_LINGERS_MS);
  }

  #repaintPanelSoon(): void {
    if (!this.#panel) return;
    const repaint = this.#runtime.session.guard(() => {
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

  /**
   * Pi raises no event for Escape while it is idle or retrying. The key also closes menus and leaves Vim's insert mode,
   * so it counts only if the editor passes it on as an interrupt.
   */
  #watchEscape(data: string): void {
    if (!getKeybindings().matches(data, "app.interrupt")) return;
    const { session, conductor } = this.#runtime;
    const focusOf = this.#tui as TUI & { getFocusedComponent?(): (Component & { onEscape?(): void }) | null };
    const editor = focusOf.getFocusedComponent?.();
    if (!editor || !("actionHandlers" in editor)) return;
    const original = editor.onEscape;
    const interrupted = (): void => {
      session.guard(() => {
        conductor.escape();
        this.#runtime.endWaits();
      })();
      original?.call(editor);
    };
    editor.onEscape = interrupted;
    queueMicrotask(() => {
      if (editor.onEscape === interrupted) editor.onEscape = original;
    });
  }
}
