import { contentText } from "@earendil-works/pi-ai";
import { Refusal } from "../../machines/decision.ts";
import { unlessAborted } from "../os/batches.ts";
import type { ShellResult } from "../os/shell.ts";
import { runShell } from "../os/shell.ts";
import { messageOf } from "../os/text.ts";
import { liveSession } from "../pi/live-session.ts";
import type { Uses } from "../session/session.ts";

const SHELL_TOOLS = ["bash", "powershell"];
const NO_SHELL = "you have no shell, so there can be no until. Give seconds alone.";

/** Runs a wait's command where the model's own would run. */
export function modelShell({ pi, ctx }: Uses<"pi" | "ctx">): {
  admit(command: string, callId: string): Promise<string | Refusal>;
  run(command: string, timeoutMs: number, signal: AbortSignal): Promise<ShellResult>;
} {
  const shellName = (): string | undefined => SHELL_TOOLS.find((name) => pi.getActiveTools().includes(name));
  const callOf = (toolName: string, parentToolCallId: string, command: string) => ({
    toolName,
    toolCallId: `${parentToolCallId}/until`,
    parentToolCallId,
    input: { command },
  });

  async function execute(name: string, command: string, timeoutMs: number, signal: AbortSignal): Promise<ShellResult> {
    const isPis = pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.source === "builtin");
    // Pi's own tool would keep a flood of output on disk, and outlive a killed Pi.
    if (isPis && name === "bash") {
      const { shellPath, shellCommandPrefix = "" } = pi.getSettings();
      return runShell(`${shellCommandPrefix}\n${command}`, {
        cwd: ctx.cwd,
        timeoutMs,
        signal,
        endsJobs: true,
        shellPath,
      });
    }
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
    async admit(command, callId) {
      const name = shellName();
      const guards = liveSession(pi)?.extensionRunner;
      if (!name || !guards) return new Refusal("no_shell", `Not waiting: ${NO_SHELL}`);
      const call = { type: "tool_call" as const, ...callOf(name, callId, command) };
      const answer = await guards
        .emitToolCall(call)
        .catch((error: unknown) => ({ block: true, reason: messageOf(error) }));
      if (!answer?.block) return call.input.command;
      return new Refusal(
        "blocked",
        `Not waiting: until was blocked. ${answer.reason ?? ""}\nGive another command, or seconds alone.`,
      );
    },

    async run(command, timeoutMs, signal) {
      const name = shellName();
      if (!name) throw new Error(NO_SHELL);
      const result = await execute(name, command, timeoutMs, signal);
      if (signal.aborted || !result.output) return result;
      // The output may reach the model, so whatever redacts its results sees this one too.
      const seen = await liveSession(pi)?.extensionRunner.emitToolResult({
        type: "tool_result",
        ...callOf(name, "wait", command),
        content: [{ type: "text", text: result.output }],
        details: undefined,
        isError: !!result.failure,
      });
      return seen?.content ? { ...result, output: contentText(seen.content) } : result;
    },
  };
}
