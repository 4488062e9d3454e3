import { activeGoal } from "../../machines/state.ts";
import { stopsGoal } from "../../reducers/goal/events.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Store } from "../log/store.ts";
import { oncePerSession, type Uses } from "../session/session.ts";
import { trustOf } from "../session/trust.ts";
import { approvedHooks, hooksSubject } from "./approved.ts";
import type { Around } from "./hook.ts";
import { guardCall, type HookEvent, type Hooks, runHooks } from "./hook.ts";
import type { HookFile } from "./hook-file.ts";
import { findHookFiles } from "./hook-file.ts";

type Session = Uses<"pi" | "ctx" | "lifetime" | "user">;

/** The hooks around the parent's tools, runs and goals. Without any, tool calls pay nothing. */
class ParentHooks {
  readonly #session: Session;
  #hooks: Hooks | undefined;
  #goalTool: string | undefined;
  #around: Around | undefined;
  #unbind: Array<() => void> = [];
  /** These hold up neither the next run nor Escape. Pi only waits for them before it leaves. */
  #background: Promise<unknown> = Promise.resolve();

  constructor(session: Session) {
    this.#session = session;
  }

  /** Puts the hooks in force for a run, asking for approval if they are new. */
  async arm(reread: boolean): Promise<void> {
    this.#hooks = await approvedHooks(this.#session, reread);
    if (this.#hooks && this.#unbind.length === 0) this.#bind();
  }

  followGoals(store: Store, goalTool: string, recorder: Recorder): void {
    this.#goalTool = goalTool;
    this.#around = (work) => (activeGoal(store.state) ? recorder.during(work) : work());
    // Not around a checkpoint, and not behind other hooks: somebody is wanted now.
    this.#session.user.onDialog(
      this.#session.lifetime.guard(async (title) => {
        const payload = activeGoal(store.state) && { title, goal: store.snapshot().goal };
        const failures = payload ? await runHooks(this.#hooks, "needs_user", "", payload) : [];
        for (const failure of failures) this.#session.user.notify(failure, "warning");
      }),
    );
    store.subscribe(({ events, restored }) => {
      // A goal that outlives a reload can end before any run starts.
      if (restored && activeGoal(store.state)) this.#inBackground(() => this.#armUnasked());
      if (restored || !events.some((event) => stopsGoal(event) && event.type !== "goal.cleared")) return;
      const { goal } = store.snapshot();
      this.#inBackground(() => this.#run("goal_ended", "", goal));
    });
  }

  /** A question cannot be asked while a session starts. */
  async #armUnasked(): Promise<void> {
    const isSettled = (file: HookFile): boolean =>
      file.isUsers || trustOf(this.#session, hooksSubject(file, [])) !== "undecided";
    if (findHookFiles(this.#session.ctx.cwd).every(isSettled)) await this.arm(false);
  }

  #bind(): void {
    const { pi } = this.#session;
    this.#unbind = [
      pi.on("tool_call", async ({ toolName, input }, { signal }) => {
        // A goal whose exit could be vetoed would never end.
        if (toolName === this.#goalTool) return undefined;
        const reason = await guardCall(this.#hooks, toolName, input, signal, this.#around);
        return reason ? { block: true, reason } : undefined;
      }),
      pi.on("tool_result", ({ toolName, input, isError }, { signal }) =>
        this.#run("tool_result", toolName, { input, isError }, signal),
      ),
      pi.on("agent_settled", ({ aborted }) => this.#inBackground(() => this.#run("agent_settled", "", { aborted }))),
      pi.on("session_shutdown", () => this.#background.then(() => {})),
    ];
  }

  async #run(event: HookEvent, tool: string, payload: unknown, signal?: AbortSignal): Promise<void> {
    const failures = await runHooks(this.#hooks, event, tool, payload, signal, this.#around);
    if (!signal?.aborted) for (const failure of failures) this.#session.user.notify(failure, "warning");
  }

  #inBackground(work: () => Promise<void>): void {
    this.#background = this.#background.then(work).catch(() => {});
  }
}

export const parentHooks = oncePerSession((session: Session) => new ParentHooks(session));
