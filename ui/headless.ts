import { parseArgs } from "@earendil-works/pi-coding-agent";
import { type Session, withoutControls } from "../effects/session.ts";
import type { Reply } from "./command.ts";

interface Answer {
  name: string;
  args: string;
  leafBefore: string | null;
  reply: Reply;
  json: string | undefined;
}

const promptsLeft = parseArgs(process.argv.slice(2)).messages;
/** The status of the first command that failed. A later look at the log must not hide it. */
let firstFailure = 0;

/** Pi points `process.stdout.write` at stderr in these modes; the stream's own method still reaches stdout. */
function print(text: string): Promise<unknown> {
  return new Promise((resolve) =>
    Object.getPrototypeOf(process.stdout).write.call(process.stdout, `${text}\n`, resolve),
  );
}

/** Gives a command's reply in print or JSON mode: the answer on stdout, remarks on stderr, and an exit status. */
export async function answerScript(session: Session, { name, args, leafBefore, reply, json }: Answer): Promise<void> {
  const { sessionManager, mode } = session.ctx;
  const branch = sessionManager.getBranch();
  const modelSpoke = branch
    .slice(branch.findIndex(({ id }) => id === leafBefore) + 1)
    .some((entry) => entry.type === "message" && entry.message.role === "assistant");
  const isAnswer = reply.ok && !modelSpoke && (mode === "print" || reply.code === "state");
  if (json || isAnswer) await print(withoutControls(json ?? reply.message));
  else session.notify(reply.message);
  const isThis = (prompt: string): boolean =>
    prompt.startsWith(`/${name}`) && prompt.replace(/^\S+/, "").trim() === args.trim();
  promptsLeft.splice(0, promptsLeft.findIndex(isThis) + 1);
  const isLastPrompt = promptsLeft.length === 0;
  // Pi ends by printing the session's last reply and judging it, however old. That is not this command's answer.
  if (isLastPrompt && mode === "print" && (json || !modelSpoke))
    process.stdout._write = (_chunk, _encoding, next) => next();
  firstFailure ||= reply.exitStatus ?? (reply.ok ? 0 : 1);
  const piKnowsBest = !isLastPrompt || (modelSpoke && reply.exitStatus === undefined);
  if (piKnowsBest && firstFailure === 0) return;
  process.once("exit", (status) => {
    const bySignal = status > 128;
    if (!bySignal) process.exitCode = firstFailure;
  });
}
