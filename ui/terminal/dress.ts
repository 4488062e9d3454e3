import type { Component, KeyId, TUI } from "@earendil-works/pi-tui";
import { lazy } from "../../effects/lazy.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { signed, view } from "../views/lines.ts";
import type { Weft } from "../weft.ts";
import { FramedEditor, midPromptCompletion } from "./editor.ts";
import { showFooter, showHeader } from "./frame.ts";
import type { LiveTerminal } from "./live.ts";
import { applyTheme, showActivity } from "./theme.ts";
import { goalToolRows, questionToolRows, type ResultRenderer, threadToolRows } from "./tool-rows.ts";

const loadLive = lazy(() => import("./live.ts"));
const loadConfirm = lazy(() => import("./confirm.ts"));
const loadRenderers = lazy(() => import("./renderers.ts"));

/** Pi hands the TUI to component factories only, so an empty widget is set and taken away again. */
function tuiOf({ session: { ctx } }: Runtime): TUI | undefined {
  let found: TUI | undefined;
  ctx.ui.setWidget("weft-probe", (tui) => {
    found = tui;
    return view(() => []);
  });
  ctx.ui.setWidget("weft-probe", undefined);
  return found;
}

function dressThreads(weft: Weft, questionTool: string | undefined): void {
  const { pi, settings } = weft.session;
  let live: LiveTerminal | undefined;
  let threads: ((...args: Parameters<ResultRenderer>) => Component | undefined) | undefined;
  weft.whenLoaded(async (runtime) => {
    const [{ LiveTerminal }, { registerRenderers, threadRows }] = await Promise.all([loadLive(), loadRenderers()]);
    const tui = tuiOf(runtime);
    registerRenderers(runtime);
    live = tui && new LiveTerminal(runtime, tui);
    threads = (...args) => threadRows(runtime, tui?.mode === "fullscreen", ...args);
  });
  const threadRows = threadToolRows((...args) => threads?.(...args));
  pi.registerToolRenderer((name, next) => {
    if (name === weft.runtime?.wording.goalTool) return goalToolRows;
    return name === weft.threadTool ? threadRows : name === questionTool ? questionToolRows : next();
  });
  const openPanel = async (): Promise<void> => {
    await weft.load();
    // Not awaited: a command that stays open would hold up the next.
    weft.session.guard(() => live?.openPanel())();
  };
  weft.openPanel = openPanel;
  if (settings.ui.panelKey)
    pi.registerShortcut(settings.ui.panelKey as KeyId, { description: "Open the thread panel", handler: openPanel });
}

/** Puts on each piece of the terminal look that the user has left on. */
export function dressTerminal(weft: Weft, questionTool: string | undefined): void {
  const { session } = weft;
  const { ui } = session.ctx;
  const wanted = session.settings.ui;
  if (wanted.theme) applyTheme(session);
  if (wanted.header) showHeader(weft);
  if (wanted.footer) showFooter(weft);
  if (wanted.activity) showActivity(session);
  if (wanted.editor && !ui.getEditorComponent()) {
    ui.addAutocompleteProvider(midPromptCompletion);
    ui.setEditorComponent((tui, theme, keys) => new FramedEditor(tui, theme, keys));
  }
  weft.styleOutput = (text) =>
    text.replace(/^.+$/gm, (line) =>
      /^\S/.test(line) && text.includes("\n  ")
        ? ui.theme.bold(ui.theme.fg("text", line))
        : signed(ui.theme, line, "muted"),
    );
  session.showConfirm = async (...question) => (await loadConfirm()).confirmInTerminal(session, ...question);
  dressThreads(weft, questionTool);
}
