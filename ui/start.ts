import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { lazy } from "../effects/lazy.ts";
import { Session } from "../effects/session.ts";
import { readSettings } from "../effects/settings.ts";
import { registerCommands } from "./commands.ts";
import { registerEveryday } from "./everyday.ts";
import { registerQuestionTool } from "./question/tool.ts";
import { offersThreads, registerThreadTool } from "./threads/tool.ts";
import { Weft } from "./weft.ts";

const loadTerminal = lazy(() => import("./terminal/dress.ts"));

/** Sets Weft up in one session. Tools are registered only now, when it is known which names are taken. */
export async function startWeft(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const settings = await readSettings(pi);
  const weft = new Weft(new Session(pi, ctx, settings));
  if (settings.problems.length > 0) weft.session.notify(settings.problems.join("\n"), "warning");
  if (offersThreads(weft)) registerThreadTool(weft);
  const questionTool = settings.question ? registerQuestionTool(weft) : undefined;
  registerCommands(weft);
  registerEveryday(weft, offersThreads(weft));
  if (ctx.mode === "tui") (await loadTerminal()).dressTerminal(weft, questionTool);
  await weft.open();
}
