import { runId } from "../../machines/decide-run.ts";

export const USAGE = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, totalTokens: 110, cost: { total: 0.01 } };

const report = (text, cause) => ({ text, chars: text.length, files: [], cause });

/** Child processes that do what the history says, behind a channel that delays, reorders and repeats. */
export class SimHosts {
  /** By run id. */
  processes = new Map();
  remains = new Map();
  launches = 0;
  /** Another Pi holds every checkout. */
  foreignLock = false;
  handingOver = false;

  /** `later(deliver)` hands a message to the scheduler. */
  constructor(world, later) {
    this.world = world;
    this.later = later;
  }

  get sessionId() {
    return this.world.session.id;
  }

  newTranscript = (thread) => `${this.sessionId}/${thread.id}/${thread.attempt}/${this.launches}`;
  claim = () => (this.foreignLock ? "another Pi" : undefined);
  keepClaims = () => {};
  complain = (error) => this.later(() => Promise.reject(error));
  activityOf = () => "bash sleep";

  launch(thread, orders, hear) {
    const id = runId(thread);
    if (!this.processes.has(id)) this.launches++;
    const child = this.processes.get(id) ?? { id, thread, orders: orders(), charges: [], read: [], ended: false };
    child.hear = hear;
    this.processes.set(id, child);
    return {
      order: (next) => {
        child.orders = next;
      },
      force: () => {
        child.orders = orders();
        this.end(child, { kind: "hostLost", report: report("", "killed") });
      },
      release: () => {
        if (!this.handingOver) this.processes.delete(id);
      },
    };
  }

  /** The processes that can still do something. */
  get alive() {
    return [...this.processes.values()].filter(({ ended }) => !ended);
  }

  tell(child, news, times = 1) {
    const { generation } = this.world;
    // A parent that has ended hears nothing more. One that has reloaded does.
    for (let n = 0; n < times; n++) this.later(() => generation === this.world.generation && child.hear(news));
  }

  end(child, outcome, times = 1) {
    if (child.ended) return;
    child.ended = true;
    const finished = outcome.kind === "completed" ? outcome.report : undefined;
    this.remains.set(child.thread.transcript, {
      report: finished,
      steerIds: child.read,
      turnsBefore: child.thread.attemptTurns,
      charges: child.charges,
    });
    this.tell(child, { kind: "ended", outcome }, times);
  }

  /** One step of a child. It obeys its orders as the real host does. */
  step(child, deed, times) {
    const { thread, orders } = child;
    if (deed === "die") return this.end(child, { kind: "hostLost", report: report("", "SIGKILL") }, times);
    if (orders.stop)
      return deed === "tool" || this.end(child, { kind: "stopped", report: report("partial", "stopped") }, times);
    if (orders.hold || (child.asking && orders.steers.length === 0)) return;
    child.asking = false;
    for (const { id } of orders.steers.filter((steer) => !child.read.includes(steer.id))) {
      child.read.push(id);
      this.tell(child, { kind: "steerRead", steerId: id }, times);
    }
    if (deed === "rateLimit" || deed === "transient" || deed === "unavailable") {
      return this.end(
        child,
        { kind: "faulted", report: report("", deed), fault: { kind: deed, message: deed }, responses: 0 },
        times,
      );
    }
    const charge = { provider: "p", model: "m", usage: USAGE };
    child.charges.push(charge);
    if (deed === "tool") this.world.toolStarted(child);
    if (deed === "note") this.tell(child, { kind: "noted", note: "busy" }, times);
    if (deed === "finish") this.end(child, { kind: "completed", report: report(`report of ${child.id}`) }, times);
    if (deed === "ask") {
      child.asking = true;
      this.tell(child, { kind: "asked", question: "Which?" });
    }
    this.world.store.charge(thread.id, thread.goalId, charge);
  }
}
