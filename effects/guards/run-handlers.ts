import type { ExtensionContext, ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { LIMITS } from "../../reducers/limits.ts";
import { formatDuration } from "../../reducers/text.ts";
import { unlessAborted } from "../os/batches.ts";
import { messageOf, withoutControls } from "../os/text.ts";
import { otherExtensions } from "../pi/handlers.ts";
import type { Uses } from "../session/session.ts";
import { oncePerSession } from "../session/session.ts";

export type GuardSession = Uses<"pi" | "ctx" | "user">;

/** On whose behalf another extension's handler runs. */
export interface Scope {
  signal: AbortSignal;
  /** Absent for the parent's own doings. */
  thread?: { name: string; context: Pick<ExtensionContext, "model" | "cwd" | "thinkingLevel" | "abort"> };
}

const TICK_MS = 1000;

export const UNREACHABLE = "Weft cannot reach your extensions' guards on this Pi.";

export const extensionsOf = oncePerSession(({ pi }: Uses<"pi" | "ctx">) => otherExtensions(pi));

/** Pi shows one dialog at a time, so a thread's wait their turn, and say whose they are. */
function uiFor({ ctx: { ui }, user }: GuardSession, name: string, stopped: AbortSignal): ExtensionUIContext {
  const named = (text: string): string => withoutControls(`Thread ${name}: ${text}`);
  const inTurn = <Answer>(
    title: string,
    options: ExtensionUIDialogOptions | undefined,
    open: (options: ExtensionUIDialogOptions) => Promise<Answer>,
  ): Promise<Answer | undefined> =>
    user.dialog(
      named(title),
      (signal) => open({ ...options, signal }),
      AbortSignal.any([stopped, options?.signal ?? stopped]),
    );
  return {
    ...ui,
    select: (title, choices, options) => inTurn(title, options, (own) => ui.select(named(title), choices, own)),
    input: (title, hint, options) => inTurn(title, options, (own) => ui.input(named(title), hint, own)),
    confirm: async (title, text, options) =>
      (await inTurn(title, options, (own) => ui.confirm(named(title), text, own))) === true,
    editor: (title, text) => inTurn(title, undefined, () => ui.editor(named(title), text)),
    custom: <Answer>(...[create, options]: Parameters<typeof ui.custom<Answer>>) =>
      inTurn("a guard asks", undefined, ({ signal }) => {
        ui.notify(named("the dialog below is about its call."));
        return ui.custom<Answer>((tui, theme, keys, close) => {
          signal?.addEventListener("abort", () => close(undefined as Answer));
          return create(tui, theme, keys, close);
        }, options);
      }) as Promise<Answer>,
    notify: (text, level) => ui.notify(named(text), level),
  };
}

/** Rejects when the handler has been silent for too long. Time in a dialog does not count, nor does a machine's sleep. */
async function inTime(answer: Promise<unknown>, { user }: GuardSession, signal: AbortSignal): Promise<unknown> {
  const silence = Promise.withResolvers<never>();
  let silentMs = 0;
  const timer = setInterval(() => {
    if (!user.isAsked) silentMs += TICK_MS;
    if (silentMs >= LIMITS.guardMs) silence.reject(new Error(`it gave no answer in ${formatDuration(silentMs)}`));
  }, TICK_MS);
  return unlessAborted(Promise.race([answer, silence.promise]), signal).finally(() => clearInterval(timer));
}

/**
 * Shows `event` to each of the other extensions' handlers in turn, until `take` has had enough.
 * It throws, with the extension's name, if one fails or stays silent, and when the scope is aborted.
 */
export async function runHandlers<Answer>(
  session: GuardSession,
  { signal, thread }: Scope,
  event: { type: string },
  take: (answer: Answer | undefined) => unknown = () => {},
): Promise<void> {
  const extensions = extensionsOf(session);
  if (!extensions) throw new Error(UNREACHABLE);
  const handlers = extensions.handlersOf(event.type);
  if (handlers.length === 0) return;
  const ctx = extensions.contextWith({ ...(thread && { ...thread.context, isIdle: () => false }), signal });
  // Few calls lead to a dialog.
  if (thread) Object.defineProperty(ctx, "ui", { get: () => uiFor(session, thread.name, signal) });
  for (const { name, handle } of handlers) {
    const answer = await inTime(
      Promise.resolve().then(() => handle(event, ctx)),
      session,
      signal,
    ).catch((error: unknown) => {
      throw new Error(`The ${event.type} handler of the extension ${name} failed: ${messageOf(error)}`);
    });
    signal.throwIfAborted();
    if (take(answer as Answer | undefined) === true) return;
  }
}

export const hasHandlers = (session: Uses<"pi" | "ctx">, event: string): boolean =>
  extensionsOf(session)?.handlersOf(event).length !== 0;
