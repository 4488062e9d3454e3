import { randomUUID } from "node:crypto";
import { contentText } from "@earendil-works/pi-ai";
import { Refusal } from "../../machines/decision.ts";
import type { GuardSession } from "../guards/run-handlers.ts";
import type { GuardedCall } from "../guards/tool-guards.ts";
import { admitCall, screenResult } from "../guards/tool-guards.ts";
import { approvedHooks } from "../hooks/approved.ts";
import { guardCall } from "../hooks/hook.ts";
import { unlessAborted } from "../os/batches.ts";
import type { ShellResult } from "../os/shell.ts";
import { runShell } from "../os/shell.ts";
import { messageOf } from "../os/text.ts";
import { liveSession } from "../pi/live-session.ts";
import { SHELL_TOOLS } from "../roles/tool-names.ts";
import type { Services } from "../supervisor/services.ts";

const NO_SHELL = "you have no shell, so there can be no until. Give seconds alone.";

/** Runs a wait's command where the model's own would run. */
export function modelShell(session: GuardSession): Pick<Services, "admitPoll" | "poll"> {
  const { pi, ctx } = session;
  const shellName = (): string | undefined => SHELL_TOOLS.find((name) => pi.getActiveTools().includes(name));
  const callOf = (toolName: string, command: string): GuardedCall => ({
    toolName,
    toolCallId: randomUUID(),
    input: { command },
  });

  async function execute(name: string, command: string, timeoutMs: number, signal: AbortSignal): Promise<ShellResult> {
    const isPis = pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.source === "builtin");
    // Pi's own tool would keep a flood of output on disk, and outlive a killed Pi.
    if (isPis && name === "bash")
      return runShell(command, { cwd: ctx.cwd, timeoutMs, signal, endsJobs: true, settings: pi.getSettings() });
    const tool = liveSession(pi)?.agent.state.tools.find((one) => one.name === name);
    const limited = AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]);
    const running = tool?.execute("until", { command, timeout: timeoutMs / 1000 }, limited);
    const result = await unlessAborted(Promise.resolve(running), limited).catch((error: unknown) => ({
      content: messageOf(error),
      isError: true,
    }));
    if (!result) return { failure: "timed out", output: "" };
    return { failure: result.isError ? "failed" : undefined, output: contentText(result.content) };
  }

  return {
    async admitPoll(command, signal = new AbortController().signal) {
      const name = shellName();
      if (!name) return new Refusal("no_shell", `Not waiting: ${NO_SHELL}`);
      const answer = await admitCall(session, { signal }, callOf(name, command));
      const reason =
        "reason" in answer ? answer.reason : await guardCall(await approvedHooks(session), name, answer.input, signal);
      if (!reason && "input" in answer) return String(answer.input.command);
      return new Refusal(
        "blocked",
        `Not waiting: until was blocked. ${reason}\nGive another command, or seconds alone.`,
      );
    },

    async poll(command, timeoutMs, signal) {
      const name = shellName();
      if (!name) throw new Error(NO_SHELL);
      const result = await execute(name, command, timeoutMs, signal);
      if (signal.aborted || !result.output) return result;
      // The output may reach the model, so whatever redacts its results sees this one too.
      const raw = { content: [{ type: "text" as const, text: result.output }], isError: !!result.failure };
      const { content } = await screenResult(session, { signal }, callOf(name, command), raw);
      return { ...result, output: contentText(content) };
    },
  };
}
