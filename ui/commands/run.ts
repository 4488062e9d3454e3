import { messageOf, withoutControls } from "../../effects/os/text.ts";
import { type CommandContext, type Reply, refused } from "./handler.ts";
import { answerScript } from "./headless.ts";

const JSON_FLAG = /^\s*--json(?:\s+|$)/;

/** Runs `/name args`, and answers people with a message and scripts (`--json`) with one object. */
export async function runCommand(
  { session, loader, terminal }: CommandContext,
  name: string,
  args: string,
  run: (args: string) => Promise<Reply>,
): Promise<void> {
  const { ctx, lifetime, user } = session;
  const wantsJson = JSON_FLAG.test(args);
  const leafBefore = ctx.sessionManager.getLeafId();
  const reply = await run(args.replace(JSON_FLAG, "")).catch((error: unknown) =>
    refused({ code: "error", message: messageOf(error) }),
  );
  if (lifetime.ended) return;
  const { ok, code, message } = reply;
  const json = wantsJson ? JSON.stringify({ ok, code, message, state: loader.snapshot() }) : undefined;
  if (!ctx.hasUI) await answerScript(session, { name, args, leafBefore, reply, json });
  else if (json || !ok || !terminal) user.notify(json ?? message, ok ? "info" : "error");
  else if (!reply.shown) ctx.ui.notify(terminal.styleOutput(withoutControls(message)));
  await reply.afterwards?.();
}
