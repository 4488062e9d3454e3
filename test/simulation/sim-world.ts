import { setImmediate as microtasksDone } from "node:timers/promises";
import { carrySpend } from "../../effects/log/carry-spend.ts";
import { Store } from "../../effects/log/store.ts";
import { Core } from "../../effects/runtime/core.ts";
import { Lifetime } from "../../effects/session/lifetime.ts";
import { DEFAULT_SETTINGS } from "../../effects/settings/schema.ts";
import { ThreadMonitor } from "../../effects/threads/monitor.ts";
import { keepGoalTool, updateGoal } from "../../ui/tools/goal-update.ts";
import { perform } from "../../ui/tools/thread-actions.ts";
import { SimClock } from "./sim-clock.ts";
import { SimPi } from "./sim-pi.ts";
import { SimServices } from "./sim-services.ts";
import { SimSession } from "./sim-session.ts";

const POLICY = {
  maxConcurrency: 3,
  maxQueued: 6,
  stopGraceMs: 5000,
  maxReportChars: 1000,
  plateauTrials: 2,
  retry: { maxRetries: 1, baseDelayMs: 1000 },
};
const WORDING = { tool: "subagent", goalTool: "goal_update", maxBatchBytes: 1000 };

/** Weft's real core, its binding to Pi and its tools, on a simulated Pi, clock, disk and I/O. */
export class SimWorld {
  clock = new SimClock();
  session = new SimSession(this.clock);
  /** Counts Pi processes and sessions. A reload does not change it. */
  generation = 0;
  requests = 0;
  ids = 0;
  /** Whatever was thrown where no step could catch it. */
  failures = [];
  toolStarted = () => {};
  requestMade = () => {};

  constructor(later) {
    this.io = new SimServices(this, later);
    this.#open("opened");
  }

  get store() {
    return this.core.store;
  }

  get loop() {
    return this.core.loop;
  }

  fail = (error) => void this.failures.push(error);

  /** Lets promises and timers without a delay run, as they would before Pi's next input. */
  async settle() {
    await microtasksDone();
    await this.clock.advance(0, 1000);
    if (this.failures.length > 0) throw this.failures[0];
  }

  /** Another Pi's read-only view of the same file. */
  newStore() {
    const { session, clock } = this;
    return new Store({
      reader: session,
      sessionId: session.id,
      clock,
      policy: POLICY,
      onError: this.fail,
      halted: "no",
    });
  }

  /** A thread action, as the tool and `/subagents` carry it out. Planning a spawn needs models and roles, so it is a function. */
  async act(request, caller) {
    if (typeof request === "function") return { message: String(request()) };
    const { store, loop, wording } = this.core;
    const monitor = new ThreadMonitor(store, { holderFor: () => (this.io.foreignLock ? "another Pi" : undefined) });
    return perform({ settings: DEFAULT_SETTINGS }, { store, loop, wording, monitor }, request, caller);
  }

  reload() {
    if (!this.pi.ctx.isIdle() || this.io.merges.size + this.io.undos.size > 0) return;
    const { halted } = this.store;
    const isHeld = this.loop.is("held");
    this.io.handingOver = true;
    this.close();
    this.io.handingOver = false;
    this.#open("reload", { isHeld, halted });
    this.io.handedLocks.clear();
  }

  /** A SIGKILL, and a new Pi on the same file, or on a fork of it at `forkAt`. */
  restart(forkAt) {
    const source = this.session;
    this.close();
    this.generation++;
    this.io.merges.clear();
    this.io.undos.clear();
    this.session = source.reopen(forkAt);
    this.#open("opened");
    if (forkAt) carrySpend(this.store, source.entries);
  }

  /** `/tree`. Without `patience` no child answers, and what they have yet to say reaches the new branch. */
  async moveTo(entryId, patience) {
    if (!this.pi.ctx.isIdle()) return;
    let isReady = false;
    this.pi.emit("session_before_tree").then(() => {
      isReady = true;
    }, this.fail);
    for (await this.settle(); !isReady; await this.settle()) {
      for (const change of [...this.io.merges, ...this.io.undos]) change.reject(new Error("Git failed."));
      if (patience) await patience();
      await this.clock.advance(5000, 1000);
    }
    this.session.leafId = entryId;
    await this.pi.emit("session_tree");
  }

  close() {
    this.store.close();
    this.lifetime.end();
  }

  #open(restore, { isHeld = true, halted } = {}) {
    const onRequest = () => {
      // A killed Pi's loop is only a promise chain here, and has to be ignored.
      if (this.pi !== pi) return;
      this.requests++;
      this.requestMade();
    };
    const pi = new SimPi(this.session, { onRequest, onError: this.fail });
    this.pi = pi;
    this.lifetime = new Lifetime(this.fail);
    const user = { confirm: async () => true };
    this.core = new Core(
      { pi: pi.api, ctx: pi.ctx, settings: DEFAULT_SETTINGS, lifetime: this.lifetime, user },
      { clock: this.clock, policy: POLICY, wording: WORDING, halted, services: () => this.io },
    );
    const { core } = this;
    keepGoalTool(pi.api, core);
    pi.api.registerTool({ name: "goal_update", execute: (_id, request, signal) => updateGoal(core, request, signal) });
    pi.api.registerTool({
      name: "subagent",
      execute: async (_id, { request }, signal) => {
        const { message, details } = await this.act(request, { byModel: true, signal });
        return { content: [{ type: "text", text: message }], details };
      },
    });
    this.core.open(restore, isHeld);
  }
}
