import type { KeyId } from "@earendil-works/pi-tui";
import type { Range } from "../../effects/files/history.ts";
import { lazy } from "../../effects/os/lazy.ts";
import { tuiOf } from "../../effects/pi/terminal.ts";
import type { Loader } from "../../effects/runtime/loader.ts";
import type { Uses } from "../../effects/session/session.ts";
import type { Terminal } from "../commands/handler.ts";
import { signed } from "../views/lines.ts";
import { FramedEditor, midPromptCompletion } from "./editor.ts";
import { showFooter, showHeader } from "./frame.ts";
import type { LiveTerminal } from "./live.ts";
import { rowSourcesOf } from "./row-sources.ts";
import { applyTheme, showActivity } from "./theme.ts";
import { Typing } from "./typing.ts";

type Session = Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;

const loadLive = lazy(() => import("./live.ts"));
const loadConfirm = lazy(() => import("./confirm.ts"));
const loadHistory = lazy(() => import("./history.ts"));

/** Draws Weft's tools, and follows goals and threads once there are any. Returns the ways to open the panel. */
function installLiveViews(
  session: Session,
  loader: Loader,
  questionTool: string | undefined,
): Omit<Terminal, "styleOutput"> {
  const { pi, ctx, settings, lifetime } = session;
  const typing = new Typing(session);
  const rows = rowSourcesOf(pi);
  let live: LiveTerminal | undefined;
  rows.tools = { subagent: loader.threadTool, goal_update: loader.goalTool, question: questionTool };
  rows.marksFailures = settings.ui.failures;
  loader.whenLoaded(async (runtime) => {
    const [{ LiveTerminal }, { drawHistory }] = await Promise.all([loadLive(), loadHistory()]);
    const tui = tuiOf(ctx.ui);
    Object.assign(drawHistory(pi), { threads: runtime, isFullscreen: () => tui?.mode === "fullscreen" });
    live = tui && new LiveTerminal({ session, loader, runtime, tui, typing });
  });
  const open = async (diff?: { title: string; range: Range }): Promise<void> => {
    await loader.load();
    // Not awaited: a command that stays open would hold up the next.
    lifetime.guard(() => live?.openPanel(diff))();
  };
  if (settings.ui.panelKey)
    pi.registerShortcut(settings.ui.panelKey as KeyId, { description: "Open Weft's panel", handler: () => open() });
  return { openPanel: () => open(), showDiff: (title, range) => open({ title, range }) };
}

/** Installs each piece of the terminal look that the user has left on. */
export function installTerminal(session: Session, loader: Loader, questionTool: string | undefined): Terminal {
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
  return { ...installLiveViews(session, loader, questionTool), styleOutput };
}
