import { carrySpend, restore } from "../../effects/log/restore.ts";
import { Store } from "../../effects/log/store.ts";
import { Conductor } from "../../effects/parent/conductor.ts";
import { Waker } from "../../effects/parent/waker.ts";
import { Supervisor } from "../../effects/threads/supervisor.ts";
import { unreadBrief } from "../../machines/state.ts";
import { SimClock } from "./sim-clock.ts";
import { SimHosts, USAGE } from "./sim-hosts.ts";
import { SimSession } from "./sim-session.ts";

const POLICY = {
  maxConcurrency: 3,
  maxQueued: 6,
  stopGraceMs: 5000,
  retry: { maxRetries: 1, baseDelayMs: 1000 },
};
const WORDING = { tool: "subagent", goalTool: "goal_update", maxBatchBytes: 1000 };

/** The real store, machines, supervisor, conductor and waker, in a simulated Pi. */
export class SimWorld {
  clock = new SimClock();
  session = new SimSession(this.clock);
  /** Counts Pi processes and sessions. A reload does not change it. */
  generation = 0;
  /** Pi's side of the parent's run. */
  run = undefined;
  requests = 0;
  ids = 0;
  toolStarted = () => {};
  requestMade = () => {};

  constructor(later) {
    this.hosts = new SimHosts(this, later);
    this.open("opened");
  }

  newStore() {
    return new Store({ reader: this.session, writer: this.session }, this.clock, POLICY);
  }

  restore(kind) {
    const { session, hosts } = this;
    restore(this.store, {
      kind,
      sessionId: session.id,
      branch: session.getBranch(),
      remainsOf: (thread) => hosts.remains.get(thread.transcript),
    });
  }

  open(kind, { held = true, halted, source } = {}) {
    const parent = {
      headless: false,
      isIdle: () => !this.run,
      wake: (message) => {
        this.run = { starting: message };
      },
      abort: () => {
        this.run.aborted = true;
      },
    };
    this.store = this.newStore();
    this.store.halted = halted;
    this.restore(kind);
    if (source) carrySpend(this.store, this.session.id, source);
    this.conductor = new Conductor(this.store, parent, WORDING);
    this.conductor.held = held;
    this.supervisor = new Supervisor(this.store, this.hosts, this.clock);
    this.waker = new Waker(this.store, this.conductor, parent, this.clock, 300);
    this.store.publish([]);
  }

  close() {
    this.waker.close();
    this.supervisor.close();
  }

  reload() {
    if (this.run) return;
    const { halted } = this.store;
    this.hosts.handingOver = true;
    this.close();
    this.hosts.handingOver = false;
    // The old instance's listeners are replaced when the new one picks the runs up.
    this.store.halted = "The session has ended.";
    this.open("reload", { held: this.conductor.held, halted });
  }

  /** A SIGKILL, and a new Pi on the same file, or on a fork of it at `forkAt`. */
  restart(forkAt) {
    const source = this.session;
    this.close();
    this.generation++;
    this.run = undefined;
    source.diskFull = false;
    source.leafId = source.entries.at(-1)?.id ?? null;
    if (forkAt) this.session = source.fork(forkAt);
    this.open("opened", { source: forkAt && source.entries });
  }

  moveTo(entryId) {
    if (this.run) return;
    this.conductor.held = true;
    this.store.dispatch({ type: "stopAll", reason: "left", force: true });
    // The forced threads' last messages are still on their way, and reach the new branch.
    this.session.leafId = entryId;
    this.restore("moved");
    this.store.publish([]);
  }

  storeMessage(outgoing) {
    if (outgoing)
      this.session.add({ type: "custom_message", content: outgoing.blocks.join("\n"), details: outgoing.details });
  }

  /** Pi starts the run that Weft or the user has asked for. */
  begin() {
    const { starting } = this.run;
    this.run.starting = undefined;
    const ridingAlong = this.conductor.beforeRun();
    this.waker.runStarted();
    this.storeMessage(starting.details && starting);
    this.storeMessage(ridingAlong);
  }

  speak() {
    this.conductor.userSpoke();
    this.run ??= { starting: {} };
  }

  /** A manual compaction aborts the run first; Pi's own comes between two requests. */
  compact(isManual) {
    const inRun = this.run && !this.run.starting;
    if (inRun && isManual) this.run = { compacting: true };
    if (inRun && isManual) this.conductor.settle("displaced");
    this.session.add({ type: "compaction" });
    this.store.sync();
    const brief = unreadBrief(this.store.state);
    if (inRun && isManual) this.run = undefined;
    else if (inRun && brief) this.storeMessage(this.conductor.say({ letters: [brief] }));
  }

  settle(how) {
    this.run = undefined;
    this.conductor.settle(how);
  }

  /** One response of the parent's model. `useTool` makes its calls, and returns the letters in their results. */
  respond({ useTool, fault, fresh = true }) {
    if (this.run?.starting) this.begin();
    if (!this.run) return;
    if (this.run.aborted) return this.settle("aborted");
    const { conductor, session } = this;
    this.requests++;
    this.requestMade();
    if (!fault) session.add({ type: "message", message: { role: "assistant", usage: USAGE } });
    if (useTool) {
      const ends = conductor.isLastWord;
      const letters = (!ends && useTool()) || [];
      conductor.hand(letters);
      session.add({
        type: "message",
        message: { role: "toolResult", details: { weftDelivered: letters.map(({ id }) => id) } },
      });
      this.storeMessage(
        conductor.afterTools([{ fingerprint: fresh ? `${this.requests}` : "same", useful: true }], ends),
      );
      if (!ends) return;
    }
    if (!useTool && !fault) conductor.afterReply();
    conductor.endTurn(fault);
    const due = !fault && conductor.due();
    if (due) this.storeMessage(conductor.say(due));
    else this.settle("ended");
  }
}
