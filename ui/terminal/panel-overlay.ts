import type { OverlayHandle } from "@earendil-works/pi-tui";
import type { Range } from "../../effects/files/history.ts";
import type { ChangedFiles } from "./cards.ts";
import type { LiveParts } from "./live-parts.ts";
import { Panel } from "./panel.ts";
import type { Typed } from "./typing.ts";

/** The panel on the screen. It makes way for a dialog, and comes back if it holds a draft. */
export class PanelOverlay implements Typed {
  readonly #parts: LiveParts;
  readonly #panel: Panel;
  readonly #handle: OverlayHandle;
  readonly #closed = new AbortController();
  readonly #onClose: (byUser: boolean) => void;

  constructor(
    parts: LiveParts,
    changes: ChangedFiles,
    diff: { title: string; range: Range } | undefined,
    onClose: (byUser: boolean) => void,
  ) {
    const { session, tui, typing } = parts;
    this.#parts = parts;
    this.#onClose = onClose;
    this.#panel = new Panel(parts, changes, () => this.close(true));
    this.#handle = tui.showOverlay(this.#panel, { width: "100%", maxHeight: "100%", anchor: "top-left" });
    typing.panel = this;
    const stopListening = session.user.onDialog(session.lifetime.guard((...dialog) => this.#makeWay(...dialog)));
    this.#closed.signal.addEventListener("abort", stopListening);
    if (diff) this.#panel.showOnly(diff.title, diff.range);
  }

  get hasDraft(): boolean {
    return this.#panel.hasDraft;
  }

  get isShown(): boolean {
    return !this.#handle.isHidden();
  }

  get waitingDialog(): string | undefined {
    return this.#panel.waitingDialog;
  }

  set waitingDialog(title: string | undefined) {
    this.#panel.waitingDialog = title;
  }

  handleInput(data: string): void {
    this.#panel.handleInput(data);
  }

  refresh(): void {
    this.#panel.refresh();
  }

  close(byUser = false): void {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    this.#handle.hide();
    if (byUser && this.#parts.session.user.isAsked) this.#parts.typing.guard();
    this.#parts.typing.panel = undefined;
    this.#onClose(byUser);
  }

  async #makeWay(title: string, closed: Promise<void>): Promise<void> {
    const { typing } = this.#parts;
    const over = new AbortController();
    closed.then(() => over.abort());
    await typing.paused(title, AbortSignal.any([over.signal, this.#closed.signal]));
    if (this.#closed.signal.aborted) return;
    if (!over.signal.aborted) {
      typing.guard();
      if (!this.hasDraft) return this.close();
      this.#handle.setHidden(true);
      await closed;
    }
    if (this.#closed.signal.aborted) return;
    this.#handle.setHidden(false);
    this.#handle.focus();
  }
}
