import { approvedHooks, hooksSubject } from "../effects/hooks/approved.ts";
import { type HookEvent, type Hooks, runHooks } from "../effects/hooks/hook.ts";
import { findHookFile } from "../effects/hooks/hook-file.ts";
import { oncePerSession } from "../effects/session.ts";
import { trustOf } from "../effects/trust.ts";
import type { Weft } from "./weft.ts";

const GOAL_ENDINGS = new Set(["goal.completed", "goal.blocked", "goal.paused"]);

const armed = oncePerSession((): { hooks?: Hooks; isBound?: boolean } => ({}));

function bind(weft: Weft): void {
  const { session } = weft;
  const { pi } = session;
  const current = armed(session);
  const announce = async (event: HookEvent, tool: string, payload: unknown, signal?: AbortSignal): Promise<void> => {
    const failures = await runHooks(current.hooks, event, tool, payload, signal);
    if (!signal?.aborted) for (const failure of failures) session.notify(failure, "warning");
  };

  pi.on("tool_call", async ({ toolName, input }, { signal }) => {
    // A goal whose exit could be vetoed would never end.
    if (toolName === weft.runtime?.wording.goalTool) return undefined;
    const [reason] = await runHooks(current.hooks, "tool_call", toolName, input, signal);
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("tool_result", ({ toolName, input, isError }, { signal }) =>
    announce("tool_result", toolName, { input, isError }, signal),
  );

  // These hold up neither the next run nor Escape. Pi only waits for them before it leaves.
  let background: Promise<unknown> = Promise.resolve();
  const inBackground = (event: HookEvent, payload: unknown): void => {
    background = background.then(async () => announce(event, "", await payload)).catch(() => {});
  };
  pi.on("agent_settled", ({ aborted }) => inBackground("agent_settled", { aborted }));
  pi.on("session_shutdown", () => background.then(() => {}));
  weft.whenLoaded(({ store }) =>
    store.subscribe((events) => {
      if (events.some(({ type }) => GOAL_ENDINGS.has(type)))
        inBackground(
          "goal_ended",
          weft.snapshot().then(({ goal }) => goal),
        );
    }),
  );
}

/** Puts the project's hooks in force for a run, asking for approval if they are new. Without any, tool calls pay nothing. */
export async function armHooks(weft: Weft, reread: boolean): Promise<void> {
  const current = armed(weft.session);
  current.hooks = await approvedHooks(weft.session, reread);
  if (current.hooks && !current.isBound) bind(weft);
  current.isBound ||= current.hooks !== undefined;
}

/** The same without a question, which cannot be asked while a session starts. */
export async function armApprovedHooks(weft: Weft): Promise<void> {
  const file = findHookFile(weft.session.ctx.cwd);
  if (file && trustOf(weft.session, hooksSubject(file, [])) === "approved") await armHooks(weft, false);
}
