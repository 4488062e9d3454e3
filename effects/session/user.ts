import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { serial, unlessAborted } from "../os/batches.ts";
import { withoutControls } from "../os/text.ts";

export type NoticeLevel = "info" | "warning" | "error";
type DialogListener = (title: string, closed: Promise<void>) => void;

/** The person at Pi, if there is one: notices and dialogs, in any mode. */
export class User {
  /** When a dialog that opens now expires. During a goal nobody may be watching. */
  dialogTimeoutMs: () => number | undefined = () => undefined;
  /** The terminal puts in one that can scroll. */
  showConfirm = (title: string, message: string, signal: AbortSignal): Promise<boolean> =>
    this.#ctx.ui.confirm(title, message, { signal });
  /** The terminal puts in one that waits for the end of the user's typing. */
  beforeDialog = async (_title: string, _signal: AbortSignal): Promise<void> => {};
  readonly #ctx: Pick<ExtensionContext, "ui" | "hasUI">;
  readonly #sessionEnd: AbortSignal;
  readonly #dialogListeners = new Set<DialogListener>();
  #isOwnOpen = false;
  #foreignDialog: PromiseWithResolvers<void> | undefined;
  readonly #inTurn = serial();

  constructor(ctx: Pick<ExtensionContext, "ui" | "hasUI">, sessionEnd: AbortSignal) {
    this.#ctx = ctx;
    this.#sessionEnd = sessionEnd;
  }

  /** Whether a dialog, Weft's or another extension's, waits for an answer. */
  get isAsked(): boolean {
    return this.#isOwnOpen || this.#foreignDialog !== undefined;
  }

  /** Pi has opened a dialog, or without a title has closed it. */
  notePrompt(title: string | undefined): void {
    const isForeign = title !== undefined && !this.#isOwnOpen;
    this.#foreignDialog?.resolve();
    this.#foreignDialog = isForeign ? Promise.withResolvers() : undefined;
    const closed = this.#foreignDialog?.promise;
    if (closed) for (const listener of this.#dialogListeners) listener(title ?? "", closed);
  }

  /** Without a UI it goes to stderr, as stdout belongs to the answer. */
  notify(text: string, level: NoticeLevel = "info"): void {
    if (this.#sessionEnd.aborted) return;
    const plain = withoutControls(text);
    if (this.#ctx.hasUI) this.#ctx.ui.notify(plain, level);
    else process.stderr.write(`${plain}\n`);
  }

  /**
   * Opens a dialog once those before it have closed, since Pi shows one at a time.
   * `signal` aborts with the caller, with the session, and when the dialog expires.
   * Yields `undefined` when there is no UI or the dialog ended unanswered.
   */
  dialog<Answer>(
    title: string,
    open: (signal: AbortSignal) => Promise<Answer>,
    caller?: AbortSignal,
  ): Promise<Answer | undefined> {
    const show = async (): Promise<Answer | undefined> => {
      await unlessAborted(this.#foreignDialog?.promise ?? Promise.resolve(), caller);
      if (this.#sessionEnd.aborted || caller?.aborted || !this.#ctx.hasUI) return undefined;
      const timeoutMs = this.dialogTimeoutMs();
      const expiry = timeoutMs === undefined ? [] : [AbortSignal.timeout(timeoutMs)];
      const signal = AbortSignal.any([this.#sessionEnd, ...expiry, ...(caller ? [caller] : [])]);
      await this.beforeDialog(title, signal);
      if (signal.aborted) return undefined;
      const closed = Promise.withResolvers<void>();
      for (const listener of this.#dialogListeners) listener(title, closed.promise);
      this.#isOwnOpen = true;
      const answer = await unlessAborted(open(signal), signal).finally(() => {
        this.#isOwnOpen = false;
        closed.resolve();
      });
      return [signal, ...expiry].some(({ aborted }) => aborted) ? undefined : answer;
    };
    return this.#inTurn(show);
  }

  /** Calls `listener` just before each dialog opens, until the returned function is called. */
  onDialog(listener: DialogListener): () => void {
    this.#dialogListeners.add(listener);
    return () => this.#dialogListeners.delete(listener);
  }

  /** True on a yes, false on a no, `undefined` when nobody answered. */
  confirm(title: string, message: string, caller?: AbortSignal): Promise<boolean | undefined> {
    return this.dialog(
      title,
      (signal) => this.showConfirm(withoutControls(title), withoutControls(message), signal),
      caller,
    );
  }
}
