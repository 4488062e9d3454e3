import { MAX_DELAY_MS } from "../effects/clock.ts";
import type { HostPool } from "../effects/hosts/host-pool.ts";
import { takeSurvivors } from "../effects/hosts/survivors.ts";
import { Runtime } from "../effects/runtime.ts";
import type { Session } from "../effects/session.ts";
import { activeGoal, openThreads } from "../machines/state.ts";
import { oneLine, plural } from "../reducers/text.ts";
import { registerGoalTool } from "./goal/tool.ts";

export { snapshot } from "./reports/snapshot.ts";

/** Work cannot follow the user to another session or branch, so it is stopped first, with their consent. */
function guardLeaving(runtime: Runtime): void {
  const { session, store } = runtime;
  const beforeLeaving = async (): Promise<{ cancel: true } | undefined> => {
    const { size } = store.state.open;
    const mustAsk = size > 0 && !store.readOnly && session.ctx.hasUI;
    const question = `${plural(size, "thread")} will be stopped safely, and can be resumed here later.`;
    if (mustAsk && !(await session.confirm("Stop the running threads?", question))) return { cancel: true };
    await runtime.stopAll("The user left this branch.");
    return undefined;
  };
  session.pi.on("session_before_switch", beforeLeaving);
  session.pi.on("session_before_fork", beforeLeaving);
  session.pi.on("session_before_tree", beforeLeaving);
  session.pi.on("session_tree", () => runtime.moved());
}

/** During a goal Weft's own dialogs expire. Another extension's cannot be made to, so a goal that it holds up pauses. */
function expireDialogs({ session, store, conductor }: Runtime): void {
  store.subscribe(() => {
    session.unattended = activeGoal(store.state) !== undefined;
  });
  let timer: NodeJS.Timeout | undefined;
  session.pi.on("ui_prompt_start", ({ kind, title }) => {
    if (kind === "custom" || kind === "editor" || !session.unattended || !conductor.running) return;
    const reason = `Nobody answered another extension's dialog: ${oneLine(title ?? "", 200)}`;
    const pause = session.guard(() => store.dispatch({ type: "pauseGoal", cause: "overrun", reason }));
    clearTimeout(timer);
    // A little later than Weft's own dialogs expire.
    timer = setTimeout(pause, Math.min(session.settings.goal.dialogTimeoutMs + 1000, MAX_DELAY_MS));
  });
  session.pi.on("ui_prompt_end", () => clearTimeout(timer));
  session.onClose(() => clearTimeout(timer));
}

/** Tells the user what only they can act on. */
function announceTrouble({ session, store, conductor }: Runtime): void {
  let announced = store.readOnly;
  let wasHeld = conductor.held;
  store.subscribe((events) => {
    const goingOn = conductor.held && !wasHeld ? openThreads(store.state).filter(({ stop }) => !stop) : [];
    if (goingOn.length > 0)
      session.notify(
        `Still running: ${plural(goingOn.length, "earlier thread")}. To stop them too: /subagents interrupt all`,
      );
    wasHeld = conductor.held;
    if (store.readOnly !== announced) session.notify(store.readOnly ?? "", "error");
    announced = store.readOnly;
    for (const event of events) {
      if (event.type !== "thread.stuck") continue;
      const name = store.state.threads.get(event.threadId)?.name;
      session.notify(
        `Thread ${name} has not stopped. Still running: ${event.activity}\nKill it with /subagents interrupt ${event.threadId} --force`,
        "warning",
      );
    }
  });
}

/** Brings goals and threads to life in this session. */
export async function startCore(session: Session, pool: HostPool, threadTool: string): Promise<Runtime> {
  const survivors = takeSurvivors(session.ctx.sessionManager.getSessionId());
  const runtime = new Runtime(session, pool, threadTool, survivors);
  registerGoalTool(runtime);
  guardLeaving(runtime);
  expireDialogs(runtime);
  announceTrouble(runtime);
  await runtime.start(survivors);
  return runtime;
}
