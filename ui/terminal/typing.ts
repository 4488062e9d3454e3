import { setTimeout as sleep } from "node:timers/promises";
import { type Component, isKeyRelease, parseKey, type TUI } from "@earendil-works/pi-tui";
import { focusOf, tuiOf } from "../../effects/pi/terminal.ts";
import type { Uses } from "../../effects/session/session.ts";

/** After this long without a key, somebody has stopped typing. */
const PAUSE_MS = 1500;
/** The panel says that a dialog waits, so a message that is being written there can take its time. */
const DRAFT_PAUSE_MS = 30_000;
/** A key that comes this soon after a dialog, or after another such key, was not meant for it. */
const REACTION_MS = 1000;
const POLL_MS = 50;

/** The panel, as far as typing goes. */
export interface Typed {
  readonly hasDraft: boolean;
  readonly isShown: boolean;
  handleInput(data: string): void;
  /** A dialog with this title waits for the typing to end. */
  waitingDialog: string | undefined;
}

const isText = (data: string, key: string | undefined): boolean =>
  data.startsWith("\x1b[200~") || /^\P{Cc}+$/u.test(data) || /^(shift\+)?(.|space|backspace)$/.test(key ?? "");

/** Keeps what the user types from answering a dialog. Weft's own wait for a pause; another extension's get none of the keys. */
export class Typing {
  panel: Typed | undefined;
  lastKeyAt = 0;
  readonly #session: Uses<"ctx" | "lifetime" | "user">;
  #tui: TUI | undefined;
  #editor: Component | undefined;
  #guardedUntil = 0;
  #wasInPanel = false;
  /** The editor's text after keys that were kept from a dialog. Pi puts the older text back when one closes. */
  #draft: string | undefined;

  constructor(session: Uses<"ctx" | "lifetime" | "user">) {
    const { ctx, user, lifetime } = session;
    this.#session = session;
    ctx.ui.onTerminalInput((data) => (!lifetime.ended && this.#takes(data) ? { consume: true } : undefined));
    user.beforeDialog = (title, signal) => this.paused(title, signal);
    user.onDialog((_title, closed) => {
      this.guard();
      closed.then(lifetime.guard(() => this.#restoreDraft()));
    });
  }

  /** Resolves once the user has stopped typing. */
  async paused(title: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && Date.now() < this.lastKeyAt + this.#pauseMs()) {
      this.#announce(title);
      await sleep(POLL_MS);
    }
    this.#announce(undefined);
  }

  /** A dialog has just come into view. Whoever has a draft or the panel before them may press a key at any moment. */
  guard(): void {
    this.#wasInPanel = this.panel !== undefined;
    if (this.#wasInPanel || this.#hasEditorText()) this.#guardedUntil = Date.now() + REACTION_MS;
  }

  #hasEditorText(): boolean {
    return this.#session.ctx.ui.getEditorText().trim() !== "";
  }

  #pauseMs(): number {
    if (this.panel?.hasDraft) return DRAFT_PAUSE_MS;
    return this.panel || this.#hasEditorText() ? PAUSE_MS : 0;
  }

  #announce(title: string | undefined): void {
    if (!this.panel || this.panel.waitingDialog === title) return;
    this.panel.waitingDialog = title;
    this.#tui?.requestRender();
  }

  #takes(data: string): boolean {
    const key = parseKey(data);
    if (isKeyRelease(data) || (!key && !isText(data, key))) return false;
    const { ctx, user } = this.#session;
    const now = Date.now();
    this.#tui ??= tuiOf(ctx.ui);
    if (!user.isAsked || this.panel?.isShown) this.lastKeyAt = now;
    if (!user.isAsked) {
      this.#guardedUntil = 0;
      if (!this.panel) this.#editor = focusOf(this.#tui);
      return false;
    }
    // The dialog has the focus, but is hidden beneath the panel.
    if (this.panel?.isShown) this.panel.handleInput(data);
    else if (now >= this.#guardedUntil || key === "ctrl+c") return false;
    else if (key === "up" || key === "down") {
      // That is the dialog's own key, so the user has seen it.
      this.#guardedUntil = 0;
      return false;
    } else {
      this.#guardedUntil = now + REACTION_MS;
      if (key === "enter" || key === "escape")
        ctx.ui.notify("A dialog has opened while you typed. Press ↑ or ↓, or pause, to answer it.");
      else if (!this.#wasInPanel || this.panel?.hasDraft) (this.panel ?? this.#editor)?.handleInput?.(data);
      this.#draft = ctx.ui.getEditorText();
    }
    this.#tui?.requestRender();
    return true;
  }

  #restoreDraft(): void {
    const { ui } = this.#session.ctx;
    if (this.#draft !== undefined && ui.getEditorText() !== this.#draft) ui.setEditorText(this.#draft);
    this.#draft = undefined;
  }
}
