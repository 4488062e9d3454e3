import { stripVTControlCharacters } from "node:util";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Settings } from "./settings.ts";

export type NoticeLevel = "info" | "warning" | "error";

/** Control characters other than tab and newline. */
const CONTROL = /[^\P{Cc}\t\n]/gu;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/**
 * Weft's hold on one Pi session, from `session_start` to `session_shutdown`.
 * After that, `pi` and `ctx` throw on every use, and a throw from a timer ends Pi. So whatever
 * runs later than a Pi event checks `closed` or goes through `guard`.
 */
export class Session {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly settings: Settings;
  /** Set while a goal is active: nobody may be watching, so dialogs expire. */
  unattended = false;
  /** The terminal puts in one that can scroll. */
  showConfirm = (title: string, message: string, signal: AbortSignal): Promise<boolean> =>
    this.ctx.ui.confirm(title, message, { signal });
  readonly #closing = new AbortController();
  readonly #dialogListeners = new Set<() => void>();
  #lastDialog: Promise<unknown> = Promise.resolve();

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, settings: Settings) {
    this.pi = pi;
    this.ctx = ctx;
    this.settings = settings;
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Aborts when the session ends. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  close(): void {
    this.#closing.abort();
  }

  onClose(cleanUp: () => void): void {
    this.signal.addEventListener("abort", cleanUp, { once: true });
  }

  /** Wraps a callback so that it does nothing once the session is over, and reports what it throws. */
  guard<Args extends unknown[]>(callback: (...args: Args) => unknown): (...args: Args) => void {
    const report = (error: unknown): void => this.notify(`Weft: ${messageOf(error)}`, "error");
    return (...args) => {
      if (this.closed) return;
      try {
        const result = callback(...args);
        if (result instanceof Promise) result.catch(report);
      } catch (error) {
        report(error);
      }
    };
  }

  /** Tells the user, in any mode. Without a UI it goes to stderr, as stdout belongs to the answer. */
  notify(text: string, level: NoticeLevel = "info"): void {
    if (this.closed) return;
    const plain = withoutControls(text);
    if (this.ctx.hasUI) this.ctx.ui.notify(plain, level);
    else process.stderr.write(`${plain}\n`);
  }

  /**
   * Opens a dialog once those before it have closed, since Pi shows one at a time.
   * `signal` aborts with the caller, with the session, and during a goal after `dialogTimeoutMs`.
   * Yields `undefined` when there is no UI or the dialog ended unanswered.
   */
  dialog<Answer>(open: (signal: AbortSignal) => Promise<Answer>, caller?: AbortSignal): Promise<Answer | undefined> {
    const show = async (): Promise<Answer | undefined> => {
      if (this.closed || caller?.aborted || !this.ctx.hasUI) return undefined;
      const expiry = this.unattended ? [AbortSignal.timeout(this.settings.goal.dialogTimeoutMs)] : [];
      const signal = AbortSignal.any([this.signal, ...expiry, ...(caller ? [caller] : [])]);
      for (const listener of this.#dialogListeners) listener();
      const answer = await open(signal);
      return [signal, ...expiry].some(({ aborted }) => aborted) ? undefined : answer;
    };
    const answer = this.#lastDialog.then(show, show);
    this.#lastDialog = answer;
    return answer;
  }

  /** Calls `listener` just before each dialog opens, until the returned function is called. */
  onDialog(listener: () => void): () => void {
    this.#dialogListeners.add(listener);
    return () => this.#dialogListeners.delete(listener);
  }

  /** True on a yes, false on a no, `undefined` when nobody answered. */
  confirm(title: string, message: string, caller?: AbortSignal): Promise<boolean | undefined> {
    return this.dialog((signal) => this.showConfirm(withoutControls(title), withoutControls(message), signal), caller);
  }

  /** `wanted`, or `weft_<wanted>` when another extension holds that tool name. */
  freeToolName(wanted: string): string {
    return this.pi.getAllTools().some((tool) => tool.name === wanted) ? `weft_${wanted}` : wanted;
  }
}

/** Keeps text from users, models and files from steering the terminal. */
export function withoutControls(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROL, "");
}

/** Computes something at most once for each session. */
export function oncePerSession<Value>(compute: (session: Session) => Value): (session: Session) => Value {
  const values = new WeakMap<Session, Value>();
  return (session) => {
    if (!values.has(session)) values.set(session, compute(session));
    return values.get(session) as Value;
  };
}

/** Whether a thread started this Pi. */
export const isNested = (): boolean => Number(process.env.PI_SUBAGENT_DEPTH) >= 1;
