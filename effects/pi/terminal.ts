import { CustomEditor, type ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { type Component, getKeybindings, type TUI } from "@earendil-works/pi-tui";

type WithFocus = TUI & { getFocusedComponent?(): (Component & { onEscape?(): void }) | null };
type WithMenu = { tryTriggerAutocomplete?(): void };

/** Pi hands the TUI to component factories only, so an empty widget is set and taken away again. */
export function tuiOf(ui: ExtensionUIContext): TUI | undefined {
  let found: TUI | undefined;
  ui.setWidget("weft-probe", (tui) => {
    found = tui;
    return { render: () => [], invalidate() {} };
  });
  ui.setWidget("weft-probe", undefined);
  return found;
}

export const focusOf = (tui: WithFocus | undefined): Component | undefined => tui?.getFocusedComponent?.() ?? undefined;

export const canSeeEscape = (tui: WithFocus | undefined): boolean => typeof tui?.getFocusedComponent === "function";

/**
 * Pi raises no event for Escape while it is idle or retrying. The key also closes menus and leaves Vim's insert mode,
 * so it counts only if the editor passes it on as an interrupt.
 */
export function onInterrupt(ui: ExtensionUIContext, tui: WithFocus, listener: () => void): void {
  ui.onTerminalInput((data) => {
    const editor = getKeybindings().matches(data, "app.interrupt") ? tui.getFocusedComponent?.() : undefined;
    if (!editor || !("actionHandlers" in editor)) return undefined;
    const original = editor.onEscape;
    const interrupted = (): void => {
      listener();
      original?.call(editor);
    };
    editor.onEscape = interrupted;
    queueMicrotask(() => {
      if (editor.onEscape === interrupted) editor.onEscape = original;
    });
    return undefined;
  });
}

export const canOpenCompletions = (): boolean =>
  typeof (CustomEditor.prototype as unknown as WithMenu).tryTriggerAutocomplete === "function";

/** Pi refuses "/" as a trigger character, and has no public way to open the menu. Without this one, Tab still does. */
export const openCompletions = (editor: CustomEditor): void =>
  (editor as unknown as WithMenu).tryTriggerAutocomplete?.();
