import { parseArgs } from "@earendil-works/pi-coding-agent";
import { type Session, withoutControls } from "../effects/session.ts";
import type { Reply } from "./command.ts";

interface Answer {
  args: string;
  leafBefore: string | null;
  reply: Reply;
  json: string | undefined;
}

/** Pi points `process.stdout.write` at stderr in these modes; the stream's own method still reaches stdout. */
function print(text: string): Promise<unknown> {
  return new Promise((resolve) =>
    Object.getPrototypeOf(process.stdout).write.call(process.stdout, `${text}\n`, resolve),
  );
}

/** Gives a command's reply in print or JSON mode: the answer on stdout, remarks on stderr, and an exit status. */
export async function answerScript(session: Session, { args, leafBefore, reply, json }: Answer): Promise<void> {
  const { sessionManager, mode } = session.ctx;
  const branch = sessionManager.getBranch();
  const modelSpoke = branch
    .slice(branch.findIndex(({ id }) => id === leafBefore) + 1)
    .some((entry) => entry.type === "message" && entry.message.role === "assistant");
  const isAnswer = reply.ok && !modelSpoke && (mode === "print" || reply.code === "state");
  if (json || isAnswer) await print(withoutControls(json ?? reply.message));
  else session.notify(reply.message);
  const isLastPrompt = parseArgs(process.argv.slice(2)).messages.at(-1)?.endsWith(args) ?? true;
  // Pi ends by printing the session's last reply and judging it, however old. That is not this command's answer.
  if (isLastPrompt && mode === "print" && (json || !modelSpoke))
    process.stdout._write = (_chunk, _encoding, next) => next();
  if (!isLastPrompt && reply.ok) return;
  process.once("exit", (status) => {
    const bySignal = status > 128;
    if (!bySignal) process.exitCode = reply.exitStatus ?? (reply.ok ? 0 : 1);
  });
}
