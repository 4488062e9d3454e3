import { Refusal } from "../../machines/decision.ts";
import { launchIdOf } from "../../machines/thread/decide-launch.ts";
import { SPEC } from "../support/given.ts";

export const USAGE = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, totalTokens: 110, cost: { total: 0.01 } };

const report = (text, cause) => ({ text, chars: text.length, files: [], cause });

/**
 * The supervisor's I/O. Children do what the history says, behind a channel that delays, reorders and repeats.
 * Checks, trials, merges and undos run until the history ends them.
 */
export class SimServices {
  /** By launch id. */
  processes = new Map();
  checks = new Set();
  trials = new Set();
  presences = 0;
  merges = new Set();
  undos = new Set();
  recorders = 0;
  lockOwners = new Set();
  saved = new Map();
  spareHosts = 0;
  /** How many launches, checks, merges and undos there have been. */
  started = 0;
  /** Another Pi holds every checkout that this one does not. */
  foreignLock = false;
  handingOver = false;
  /** Kept through a reload, for the next instance to take at once. */
  handedLocks = new Set();

  /** `later(deliver)` hands a message to the scheduler. */
  constructor(world, later) {
    this.world = world;
    this.later = later;
  }

  launcher = {
    newTranscript: (thread) => `${thread.id}/${thread.attempt}/${++this.world.ids}`,
    activityOf: () => "bash sleep",
    launch: (thread, desired, tell) => this.#launch(thread, desired, tell),
    stopUnclaimed: () => {
      for (const { id, isClaimed } of this.processes.values()) if (!isClaimed) this.processes.delete(id);
    },
  };

  locks = {
    tryAcquire: (owner) =>
      (this.lockOwners.has(owner) || this.handedLocks.has(owner) || !this.foreignLock) && !!this.lockOwners.add(owner),
    release: (owner) => this.lockOwners.delete(owner) && this.handingOver && this.handedLocks.add(owner),
  };

  savedOutcome = (transcript) => this.saved.get(transcript);
  wholeReport = ({ report }) => report.text;

  admitPoll = async (command) => (command === "forbidden" ? new Refusal("blocked", "No.") : command);
  /** Whether the command of a wait succeeds. */
  isConditionMet = false;
  poll = async () => ({ output: "", failure: this.isConditionMet ? undefined : "exited with status 1" });
  watchSleep = () => () => {};
  recorded = async () => {};
  hasUnrecordedWork = async () => false;

  check(_goal, signal) {
    const check = Promise.withResolvers();
    this.started++;
    this.checks.add(check);
    signal.addEventListener("abort", () => this.checks.delete(check));
    return check.promise.finally(() => this.checks.delete(check));
  }

  trial(isRestore, signal, answer) {
    const trial = { isRestore, answer };
    this.started++;
    this.trials.add(trial);
    signal.addEventListener("abort", () => this.trials.delete(trial));
  }

  announceGoal() {
    this.presences++;
    return () => this.presences--;
  }

  planReview() {
    const reviewer = { threadId: `t${++this.world.ids}`, task: "judge", label: "review", remarks: [], spec: SPEC };
    return new Promise((resolve) => this.later(() => resolve({ ...reviewer, spec: { ...SPEC, deadlineMs: 60_000 } })));
  }

  merge({ spec }) {
    const merge = { ...Promise.withResolvers(), worktree: { id: spec.worktreeId } };
    this.started++;
    this.merges.add(merge);
    return merge.promise.finally(() => this.merges.delete(merge));
  }

  cleanUp = () => new Promise((resolve) => this.later(() => resolve([{ type: "worktree.removed" }])));

  record() {
    this.recorders++;
    return () => this.recorders--;
  }

  undo() {
    const undo = Promise.withResolvers();
    this.started++;
    this.undos.add(undo);
    return undo.promise.finally(() => this.undos.delete(undo));
  }

  keepSpareHost() {
    this.spareHosts++;
    return () => this.spareHosts--;
  }

  /** The processes that can still do something. */
  get alive() {
    return [...this.processes.values()].filter(({ ended }) => !ended);
  }

  #launch(thread, desired, tell) {
    const id = launchIdOf(thread);
    const isNew = !this.processes.has(id);
    const child = this.processes.get(id) ?? { id, thread, desired, charges: [], read: [], ended: false };
    Object.assign(child, { tell, isClaimed: true });
    this.processes.set(id, child);
    if (isNew) {
      this.started++;
      this.#changeWorktree(thread, {
        type: "worktree.created",
        path: "/w",
        sessionId: this.world.session.id,
        store: "s",
        base: "b",
      });
      this.#changeWorktree(thread, { type: "worktree.entered", visit: id });
    }
    return {
      update: (next) => {
        child.desired = next;
        if (next.force) this.end(child, { kind: "hostLost", report: report("", "killed") });
      },
      release: () => (this.handingOver ? Object.assign(child, { isClaimed: false }) : this.processes.delete(id)),
    };
  }

  #changeWorktree({ spec: { worktreeId } }, change) {
    if (worktreeId) this.world.store.dispatch({ type: "updateWorktree", worktreeId, changes: [change] });
  }

  tell(child, event, times = 1) {
    const { generation } = this.world;
    // A parent that has ended hears nothing more. One that has reloaded does.
    for (let n = 0; n < times; n++) this.later(() => generation === this.world.generation && child.tell(event));
  }

  end(child, outcome, times = 1) {
    if (child.ended) return;
    child.ended = true;
    this.saved.set(child.thread.transcript, {
      report: outcome.kind === "completed" ? outcome.report : undefined,
      steerIds: child.read,
      turnsBefore: child.thread.attemptTurns,
      charges: child.charges,
    });
    this.tell(child, { kind: "ended", outcome }, times);
  }

  /** One step of a child. It does what is desired, as the real host does. */
  step(child, deed, times) {
    const { thread, desired } = child;
    if (deed === "die") return this.end(child, { kind: "hostLost", report: report("", "SIGKILL") }, times);
    if (desired.stop)
      return deed === "tool" || this.end(child, { kind: "stopped", report: report("partial", "stopped") }, times);
    if (desired.moveOn && !child.asking) {
      const fault = { kind: "unavailable", message: "held" };
      return this.end(child, { kind: "faulted", report: report("", "held"), fault, responses: 0 }, times);
    }
    const unread = desired.steers.filter(({ id }) => !child.read.includes(id));
    if (desired.hold || (child.asking && unread.length === 0)) return;
    child.asking = false;
    for (const { id } of unread) {
      child.read.push(id);
      // Over one pipe, this always comes before whatever the child says next.
      child.tell({ kind: "steerRead", steerId: id });
    }
    if (deed === "rateLimit" || deed === "transient" || deed === "unavailable") {
      const fault = { kind: deed, message: deed };
      return this.end(child, { kind: "faulted", report: report("", deed), fault, responses: 0 }, times);
    }
    const charge = { provider: "p", model: "m", usage: USAGE };
    child.charges.push(charge);
    if (deed === "tool") this.world.toolStarted(child);
    if (deed === "note") this.tell(child, { kind: "noted", note: "busy" }, times);
    if (deed === "finish") {
      const words = thread.purpose === "review" ? `VERDICT: ${times > 1 ? "REJECT" : "APPROVE"}` : `report ${child.id}`;
      this.#changeWorktree(thread, { type: "worktree.changed", head: "h", files: ["f"] });
      this.end(child, { kind: "completed", report: report(words) }, times);
    }
    if (deed === "ask" && thread.purpose === "task") {
      child.asking = true;
      this.tell(child, { kind: "asked", question: `Question ${++this.world.ids}?` });
    }
    this.world.store.charge(thread.id, thread.goalId, charge);
  }
}
