import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";

const OLDEST_PI = "1.9.1";

export default function weft(pi: ExtensionAPI): void {
  pi.on("session_start", async (_event, ctx) => {
    // Nothing else is imported before this check: on an older Pi a missing export must not stop it from starting.
    if (VERSION.localeCompare(OLDEST_PI, "en", { numeric: true }) >= 0)
      return (await import("./start.ts")).startWeft(pi, ctx);
    const notice = `Weft needs Pi ${OLDEST_PI} or later and is off on Pi ${VERSION}. Run "pi update".`;
    return ctx.hasUI ? ctx.ui.notify(notice, "warning") : console.error(notice);
  });
}
