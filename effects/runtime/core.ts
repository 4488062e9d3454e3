import type { Policy } from "../../machines/decision.ts";
import type { Restore } from "../../machines/recovery.ts";
import { isUndoing, openMerges, type State } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { plural } from "../../reducers/text.ts";
import { Store } from "../log/store.ts";
import { until } from "../log/until.ts";
import type { Clock } from "../os/clock.ts";
import { bindParent, piAgent } from "../parent/binding.ts";
import { ParentLoop } from "../parent/loop.ts";
import type { Wording } from "../parent/report-text.ts";
import type { Uses } from "../session/session.ts";
import { actorLogics } from "../supervisor/actors.ts";
import type { Services } from "../supervisor/services.ts";
import { Supervisor } from "../supervisor/supervisor.ts";

/** How long a forced thread may take to be recorded as stopped. */
const FORCE_MS = 1000;

export interface CoreOptions<Io extends Services> {
  clock: Clock;
  policy: Policy;
  wording: Wording;
  halted: string | undefined;
  services(store: Store): Io;
}

/** The store and its two subscribers, bound to one Pi session. The simulator runs this too, on a Pi and I/O of its own. */
export class Core<Io extends Services = Services> {
  readonly store: Store;
  readonly services: Io;
  readonly supervisor: Supervisor;
  readonly loop: ParentLoop;
  readonly wording: Wording;
  readonly #session: Uses<"pi" | "ctx" | "user">;

  constructor(session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">, options: CoreOptions<Io>) {
    const { pi, ctx, settings, lifetime } = session;
    const { clock, policy, wording, halted } = options;
    const reader = ctx.sessionManager;
    const onError = lifetime.report;
    this.#session = session;
    this.wording = wording;
    this.store = new Store({ reader, writer: pi, sessionId: reader.getSessionId(), clock, policy, onError, halted });
    this.services = options.services(this.store);
    this.supervisor = new Supervisor(this.store, actorLogics(this.store, this.services), onError);
    this.loop = new ParentLoop({
      store: this.store,
      agent: piAgent(session),
      wording,
      gatherMs: settings.threads.reportBatchMs,
      recorded: () => this.services.recorded(),
      hasUnrecordedWork: () => this.services.hasUnrecordedWork(),
      guard: (callback) => lifetime.guard(callback),
    });
    bindParent(session, this.store, this.loop, wording.goalTool);
    const beforeLeaving = (): Promise<{ cancel: true } | undefined> => this.#beforeLeaving();
    pi.on("session_before_switch", beforeLeaving);
    pi.on("session_before_fork", beforeLeaving);
    pi.on("session_before_tree", beforeLeaving);
    pi.on("session_tree", () => this.store.restore("moved"));
  }

  /** Restores the state, which puts it to work. `isHeld` says that nothing may wake the model until the user speaks. */
  open(restore: Restore, isHeld: boolean): void {
    this.store.restore(restore);
    // A store that opens read-only wants nothing, so no actor would ever stop what a reload has handed over.
    this.services.launcher.stopUnclaimed();
    this.loop.start();
    const isRunning = this.#session.ctx.signal !== undefined;
    if (isRunning) this.loop.send({ type: "started" });
    if (isRunning || !isHeld) this.loop.send({ type: "release" });
  }

  /** Pauses the goal and stops every thread: safely at first, by force after the grace period. */
  async stopAll(reason: string): Promise<void> {
    const allStopped = (state: State): boolean =>
      state.open.size === 0 && openMerges(state).length === 0 && !isUndoing(state);
    this.loop.halt();
    this.store.dispatch({ type: "stopAll", reason, force: false });
    await until(this.store, allStopped, { timeoutMs: LIMITS.shutdownGraceMs });
    this.store.dispatch({ type: "stopAll", reason, force: true });
    await until(this.store, allStopped, { timeoutMs: FORCE_MS });
  }

  /** A merge or an undo cannot be handed to the next instance halfway, as a thread can. */
  async finishChanges(): Promise<void> {
    const noneApplying = (state: State): boolean =>
      !isUndoing(state) && openMerges(state).every(({ worktree }) => !worktree.tags.includes("applying"));
    await until(this.store, noneApplying, { timeoutMs: LIMITS.shutdownGraceMs });
  }

  /** Work cannot follow the user to another session or branch, so it is stopped first, with their consent. */
  async #beforeLeaving(): Promise<{ cancel: true } | undefined> {
    const { ctx, user } = this.#session;
    const { size } = this.store.state.open;
    const mustAsk = size > 0 && !this.store.readOnly && ctx.hasUI;
    const question = `${plural(size, "thread")} will be stopped safely, and can be resumed here later.`;
    if (mustAsk && !(await user.confirm("Stop the running threads?", question))) return { cancel: true };
    await this.stopAll("The user left this branch.");
    return undefined;
  }
}
