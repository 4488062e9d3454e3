import { isKeyRelease, parseKey } from "@earendil-works/pi-tui";
import type { Range } from "../../effects/files/history.ts";
import { lazy } from "../../effects/os/lazy.ts";
import { onInterrupt } from "../../effects/pi/terminal.ts";
import { activeGoal } from "../../machines/state.ts";
import { objectiveIn } from "../views/spoken.ts";
import { callForAttention } from "./attention.ts";
import { ChangedFiles } from "./cards.ts";
import type { LiveParts } from "./live-parts.ts";
import type { PanelOverlay } from "./panel-overlay.ts";
import { showWidget } from "./widget.ts";

const loadPanel = lazy(() => import("./panel-overlay.ts"));

const TICK_MS = 1000;
/** Many threads streaming at once share one repaint. */
const REPAINT_MS = 150;
/** An Escape this soon after the one that closed the panel is one too many, and must not pause the goal. */
const STRAY_ESCAPE_MS = 1000;

/** The part of the terminal that follows goals and threads: it says when to draw, opens the panel, and hears Escape. */
export class LiveTerminal {
  readonly #parts: LiveParts;
  readonly #changes: ChangedFiles;
  #tick: NodeJS.Timeout | undefined;
  #repaint: NodeJS.Timeout | undefined;
  #panel: PanelOverlay | undefined;
  #ignoresEscapeUntil = 0;

  constructor(parts: LiveParts) {
    const { session, runtime, tui } = parts;
    const { ctx, settings, lifetime } = session;
    this.#parts = parts;
    this.#changes = new ChangedFiles(() => this.#repaintSoon());
    showWidget(parts, this.#changes);
    if (settings.ui.notify) callForAttention(parts);
    runtime.store.subscribe(() => this.#update());
    runtime.monitor.onProgress = () => this.#repaintSoon();
    ctx.ui.onTerminalInput((data) => (this.#isStrayEscape(data) ? { consume: true } : undefined));
    onInterrupt(
      ctx.ui,
      tui,
      lifetime.guard(() => runtime.loop.escape()),
    );
    // `/tree` and `/fork` put the chosen message into the editor, a moment after these. For a goal's, the branch has the goal already.
    const reword = lifetime.guard(() => {
      if (objectiveIn(ctx.ui.getEditorText())) ctx.ui.setEditorText("/goal resume");
    });
    const rewordSoon = (): void => void setTimeout(reword, REPAINT_MS).unref();
    session.pi.on("session_tree", rewordSoon);
    session.pi.on("resources_discover", rewordSoon);
    lifetime.onEnd(() => {
      clearInterval(this.#tick);
      clearTimeout(this.#repaint);
      this.#panel?.close();
    });
  }

  /** With a diff, it shows that alone. */
  async openPanel(diff?: { title: string; range: Range }): Promise<void> {
    const { PanelOverlay } = await loadPanel();
    if (this.#panel || this.#parts.session.lifetime.ended) return;
    this.#panel = new PanelOverlay(this.#parts, this.#changes, diff, (byUser) => {
      this.#panel = undefined;
      if (byUser) this.#ignoresEscapeUntil = Date.now() + STRAY_ESCAPE_MS;
    });
  }

  #isStrayEscape(data: string): boolean {
    const key = isKeyRelease(data) ? undefined : parseKey(data);
    if (!key || Date.now() >= this.#ignoresEscapeUntil) return false;
    // A key that is held down repeats.
    this.#ignoresEscapeUntil = key === "escape" ? Math.max(this.#ignoresEscapeUntil, Date.now() + 200) : 0;
    return key === "escape" && !this.#parts.session.user.isAsked;
  }

  #update(): void {
    const { runtime, tui } = this.#parts;
    const { state, readOnly } = runtime.store;
    if (!readOnly && (state.open.size > 0 || activeGoal(state)))
      this.#tick ??= setInterval(() => tui.requestRender(), TICK_MS);
    else {
      clearInterval(this.#tick);
      this.#tick = undefined;
    }
    if (this.#panel) this.#repaintSoon();
    tui.requestRender();
  }

  #repaintSoon(): void {
    const { session, tui } = this.#parts;
    const repaint = (): void => {
      this.#repaint = undefined;
      this.#panel?.refresh();
      tui.requestRender();
    };
    this.#repaint ??= setTimeout(session.lifetime.guard(repaint), REPAINT_MS).unref();
  }
}
