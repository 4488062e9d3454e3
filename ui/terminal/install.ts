import type { Component, KeyId } from "@earendil-works/pi-tui";
import { lazy } from "../../effects/os/lazy.ts";
import { tuiOf } from "../../effects/pi/terminal.ts";
import type { Loader } from "../../effects/runtime/loader.ts";
import type { Uses } from "../../effects/session/session.ts";
import { signed } from "../views/lines.ts";
import { FramedEditor, midPromptCompletion } from "./editor.ts";
import { showFooter, showHeader } from "./frame.ts";
import type { LiveTerminal } from "./live.ts";
import { applyTheme, showActivity } from "./theme.ts";
import { goalToolRows, questionToolRows, type ResultRenderer, threadToolRows } from "./tool-rows.ts";

type Session = Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;

const loadLive = lazy(() => import("./live.ts"));
const loadConfirm = lazy(() => import("./confirm.ts"));
const loadRenderers = lazy(() => import("./renderers.ts"));

/** Draws Weft's tools, and follows goals and threads once there are any. Returns the way to open the panel. */
function installThreadViews(session: Session, loader: Loader, questionTool: string | undefined): () => Promise<void> {
  const { pi, ctx, settings, lifetime } = session;
  let live: LiveTerminal | undefined;
  let threads: ((...args: Parameters<ResultRenderer>) => Component | undefined) | undefined;
  loader.whenLoaded(async (runtime) => {
    const [{ LiveTerminal }, { registerRenderers, threadRows }] = await Promise.all([loadLive(), loadRenderers()]);
    const tui = tuiOf(ctx.ui);
    registerRenderers(pi, runtime.store);
    live = tui && new LiveTerminal(session, runtime, tui);
    threads = (...args) => threadRows(runtime, tui?.mode === "fullscreen", ...args);
  });
  const threadRows = threadToolRows((...args) => threads?.(...args));
  pi.registerToolRenderer((name, next) => {
    if (name === loader.runtime?.wording.goalTool) return goalToolRows;
    return name === loader.threadTool ? threadRows : name === questionTool ? questionToolRows : next();
  });
  const openPanel = async (): Promise<void> => {
    await loader.load();
    // Not awaited: a command that stays open would hold up the next.
    lifetime.guard(() => live?.openPanel())();
  };
  if (settings.ui.panelKey)
    pi.registerShortcut(settings.ui.panelKey as KeyId, { description: "Open the thread panel", handler: openPanel });
  return openPanel;
}

/** Installs each piece of the terminal look that the user has left on. */
export function installTerminal(
  session: Session,
  loader: Loader,
  questionTool: string | undefined,
): { openPanel(): Promise<void>; styleOutput(text: string): string } {
  const { ui } = session.ctx;
  const wanted = session.settings.ui;
  if (wanted.theme) applyTheme(session);
  if (wanted.header) showHeader(session);
  if (wanted.footer) showFooter(session, () => loader.runtime?.store);
  if (wanted.activity) showActivity(session);
  if (wanted.editor && !ui.getEditorComponent()) {
    ui.addAutocompleteProvider(midPromptCompletion);
    ui.setEditorComponent((tui, theme, keys) => new FramedEditor(tui, theme, keys));
  }
  session.user.showConfirm = async (...question) => (await loadConfirm()).confirmInTerminal(session, ...question);
  const styleOutput = (text: string): string =>
    text.replace(/^.+$/gm, (line) =>
      /^\S/.test(line) && text.includes("\n  ")
        ? ui.theme.bold(ui.theme.fg("text", line))
        : signed(ui.theme, line, "muted"),
    );
  return { openPanel: installThreadViews(session, loader, questionTool), styleOutput };
}
