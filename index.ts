import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";

const OLDEST_PI = "1.9.1";

/** Set once this process has shown a session in a terminal. It outlasts a reload. */
const HAS_TERMINAL = Symbol.for("pi-weft.terminal");

export default async function weft(pi: ExtensionAPI): Promise<void> {
  pi.on("session_start", async (_event, ctx) => {
    // Nothing else is imported before this check: on an older Pi a missing export must not stop it from starting.
    if (VERSION.localeCompare(OLDEST_PI, "en", { numeric: true }) >= 0) {
      if (ctx.mode === "tui") Reflect.set(globalThis, HAS_TERMINAL, true);
      return (await import("./start.ts")).startWeft(pi, ctx);
    }
    const notice = `Weft needs Pi ${OLDEST_PI} or later and is off on Pi ${VERSION}. Run "pi update".`;
    return ctx.hasUI ? ctx.ui.notify(notice, "warning") : console.error(notice);
  });
  // After the first session, Pi draws the history before `session_start`.
  if (HAS_TERMINAL in globalThis) (await import("./ui/terminal/history.ts")).drawHistory(pi);
}
