import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { lazy } from "../effects/lazy.ts";
import { messageOf, withoutControls } from "../effects/session.ts";
import type { Weft } from "./weft.ts";

/** How a command ended. `code` is a stable word for scripts. */
export interface Reply {
  ok: boolean;
  code: string;
  message: string;
  /** The terminal shows this already, as an entry of the log. */
  shown?: boolean;
  /** For print and JSON modes, where 0 for success and 1 for failure will not do. */
  exitStatus?: number;
  /** A step that ends the session, such as a reload, and so must come after the reply. */
  afterwards?(): Promise<unknown> | undefined;
}

export type CommandHandler = (weft: Weft, args: string, ctx: ExtensionCommandContext) => Promise<Reply>;

export const done = (message: string, more?: Partial<Reply>): Reply => ({ ok: true, code: "ok", message, ...more });
export const refused = ({ code, message }: { code: string; message: string }): Reply => ({ ok: false, code, message });

const JSON_FLAG = /^\s*--json(?:\s+|$)/;
const loadHeadless = lazy(() => import("./headless.ts"));

/** Runs `/name args`, and answers people with a message and scripts (`--json`) with one object. */
export async function runCommand(
  weft: Weft,
  name: string,
  args: string,
  run: (args: string) => Promise<Reply>,
): Promise<void> {
  const { session } = weft;
  const { ctx } = session;
  const wantsJson = JSON_FLAG.test(args);
  const leafBefore = ctx.sessionManager.getLeafId();
  const reply = await run(args.replace(JSON_FLAG, "")).catch((error: unknown) =>
    refused({ code: "error", message: messageOf(error) }),
  );
  if (session.closed) return;
  const { ok, code, message } = reply;
  const json = wantsJson ? JSON.stringify({ ok, code, message, state: await weft.snapshot() }) : undefined;
  if (!ctx.hasUI) await (await loadHeadless()).answerScript(session, { name, args, leafBefore, reply, json });
  else if (json || !ok || !weft.styleOutput) session.notify(json ?? message, ok ? "info" : "error");
  else if (!reply.shown) ctx.ui.notify(weft.styleOutput(withoutControls(message)));
  await reply.afterwards?.();
}
