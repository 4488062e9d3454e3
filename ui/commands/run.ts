import { messageOf, withoutControls } from "../../effects/os/text.ts";
import { type CommandContext, type Reply, refused } from "./handler.ts";
import { answerScript } from "./headless.ts";

/** It comes first, or anywhere after an action that takes no free text. */
const JSON_FLAG = /^\s*--json(?:\s+|$)/;
const LATER_JSON_FLAG = /\s--json(?=\s|$)(?<=^\s*(?:checkpoints|diff|undo)\b.{0,200})/i;

/** Runs `/name args`, and answers people with a message and scripts (`--json`) with one object. */
export async function runCommand(
  { session, loader, terminal }: CommandContext,
  name: string,
  args: string,
  run: (args: string) => Promise<Reply>,
): Promise<void> {
  const { ctx, lifetime, user } = session;
  const flag = name === "goal" || JSON_FLAG.test(args) ? JSON_FLAG : LATER_JSON_FLAG;
  const leafBefore = ctx.sessionManager.getLeafId();
  const failed = (error: unknown): Reply => refused({ code: "error", message: messageOf(error) });

  async function answer(reply: Reply): Promise<void> {
    const data = flag.test(args) ? await reply.data?.() : undefined;
    if (lifetime.ended) return;
    const { ok, code, message } = reply;
    const json = flag.test(args) ? JSON.stringify({ ok, code, message, state: loader.snapshot(), ...data }) : undefined;
    if (!ctx.hasUI) await answerScript(session, { name, args, leafBefore, reply, json });
    else if (json || !ok || !terminal) user.notify(json ?? message, ok ? "info" : "error");
    else if (reply.diff) {
      if (reply.diff.note) user.notify(reply.diff.note);
      await terminal.showDiff(reply.diff.title, reply.diff.range);
    } else if (!reply.shown) ctx.ui.notify(reply.styled ?? terminal.styleOutput(withoutControls(message)));
    reply.later?.catch(failed).then(answer).catch(lifetime.report);
    await reply.afterwards?.();
  }

  await answer(await run(args.replace(flag, "")).catch(failed));
}
