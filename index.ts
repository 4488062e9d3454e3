import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Session } from "./effects/session.ts";
import { readSettings } from "./effects/settings.ts";
import { Weft } from "./ui/weft.ts";

export default function weftExtension(pi: ExtensionAPI): void {
  pi.on("session_start", async (_event, ctx) => {
    const weft = new Weft(new Session(pi, ctx, await readSettings(pi)));
    pi.on("session_shutdown", () => weft.session.close());
  });
}
