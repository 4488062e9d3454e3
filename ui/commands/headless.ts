import { withoutControls } from "../../effects/os/text.ts";
import { commandLine } from "../../effects/pi/command-line.ts";
import { muteStdout, printToStdout } from "../../effects/pi/stdout.ts";
import type { Uses } from "../../effects/session/session.ts";
import type { Reply } from "./handler.ts";

interface Answer {
  name: string;
  args: string;
  leafBefore: string | null;
  reply: Reply;
  json: string | undefined;
}

const promptsLeft = commandLine().messages;
/** The status of the first command that failed. A later look at the log must not hide it. */
let firstFailure = 0;

/** Gives a command's reply in print or JSON mode: the answer on stdout, remarks on stderr, and an exit status. */
export async function answerScript(
  session: Uses<"ctx" | "user">,
  { name, args, leafBefore, reply, json }: Answer,
): Promise<void> {
  const { sessionManager, mode } = session.ctx;
  const branch = sessionManager.getBranch();
  const modelSpoke = branch
    .slice(branch.findIndex(({ id }) => id === leafBefore) + 1)
    .some((entry) => entry.type === "message" && entry.message.role === "assistant");
  const isAnswer = reply.ok && !modelSpoke && (mode === "print" || reply.code === "state");
  // A patch is not for a terminal, where its bytes could be control codes.
  if (!json && isAnswer && reply.bytes && !process.stdout.isTTY) await printToStdout(await reply.bytes());
  else if (json || isAnswer) await printToStdout(`${withoutControls(json ?? reply.message)}\n`);
  else session.user.notify(reply.message);
  const isThis = (prompt: string): boolean =>
    prompt.startsWith(`/${name}`) && prompt.replace(/^\S+/, "").trim() === args.trim();
  promptsLeft.splice(0, promptsLeft.findIndex(isThis) + 1);
  const isLastPrompt = promptsLeft.length === 0;
  // Pi ends by printing the session's last reply and judging it, however old. That is not this command's answer.
  if (isLastPrompt && mode === "print" && (json || !modelSpoke)) muteStdout();
  firstFailure ||= reply.exitStatus ?? (reply.ok ? 0 : 1);
  const piKnowsBest = !isLastPrompt || (modelSpoke && reply.exitStatus === undefined);
  if (piKnowsBest && firstFailure === 0) return;
  process.once("exit", (status) => {
    const bySignal = status > 128;
    if (!bySignal) process.exitCode = firstFailure;
  });
}
