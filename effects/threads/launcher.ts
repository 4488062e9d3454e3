import { join, relative, resolve } from "node:path";
import type { Thread } from "../../machines/state.ts";
import { type LaunchEvent, launchIdOf, type Outcome } from "../../machines/thread/decide-launch.ts";
import { needsLock } from "../../machines/thread/schedule.ts";
import type { DesiredState } from "../../machines/wanted.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import type { Recorder } from "../files/recorder.ts";
import type { HostPool } from "../host-pool/pool.ts";
import type { HostHandle, HostSignal } from "../host-pool/process.ts";
import type { Store } from "../log/store.ts";
import { messageOf } from "../os/text.ts";
import { tickLimiter } from "../os/tick-limiter.ts";
import type { Uses } from "../session/session.ts";
import type { LaunchHandle } from "../supervisor/services.ts";
import type { Worktrees } from "../worktrees/worktrees.ts";
import { CacheFills } from "./cache-fills.ts";
import type { CheckoutLocks } from "./checkout-locks.ts";
import type { ThreadMonitor } from "./monitor.ts";
import { ParentRequests } from "./parent-requests.ts";
import { newId } from "./plan.ts";
import { prepareLaunch } from "./prepare-launch.ts";

/** Few, so that the host is at work on the first while the parent prepares the rest. */
const LAUNCHES_PER_TICK = 2;

interface Parts {
  session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;
  store: Store;
  pool: HostPool;
  locks: CheckoutLocks;
  monitor: ThreadMonitor;
  recorder: Recorder;
  worktrees: Worktrees;
  /** Where transcripts go. */
  folder: string;
  isParentsEdit(path: string): boolean;
}

const hasEnded = (host: HostHandle, launchId: string): boolean => host.launches.get(launchId)?.end !== undefined;

/** Runs threads in real host processes, and carries what they say back to their actors. */
export class Launcher {
  readonly #parts: Parts;
  readonly #admit = tickLimiter(LAUNCHES_PER_TICK);
  readonly #listeners = new Map<string, { thread: Thread; tell(event: LaunchEvent): void }>();
  readonly #cacheFills = new CacheFills();
  readonly #requests: ParentRequests;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#requests = new ParentRequests({ ...parts, cacheFills: this.#cacheFills });
    parts.pool.onSignal = (host, signal) => this.#receive(host, signal);
  }

  /** Makes children wait for their guards, until the returned function is called. */
  holdRequests(): () => undefined {
    return this.#requests.hold();
  }

  newTranscript(thread: Thread): string {
    return join(this.#parts.folder, `${thread.id}-${thread.attempt}-${newId()}.jsonl`);
  }

  activityOf(thread: Thread): string {
    return this.#parts.monitor.progress.get(thread.id)?.activity || "nothing that it has reported";
  }

  launch(thread: Thread, desired: DesiredState, tell: (event: LaunchEvent) => void): LaunchHandle {
    const { session, store, pool, locks, monitor, recorder, worktrees } = this.#parts;
    const launchId = launchIdOf(thread);
    const preparing = new AbortController();
    const later = (step: () => unknown): void => queueMicrotask(session.lifetime.guard(step));
    const end = (kind: "stopped" | "failed", cause: string): void =>
      later(() => this.#end(launchId, this.#cutShort(thread, kind, cause)));
    let host = pool.hostOf(launchId);
    this.#listeners.set(launchId, { thread, tell });
    locks.share(thread.id, host?.child.pid);
    if (thread.launch === 1) monitor.progress.delete(thread.id);

    const start = async (): Promise<void> => {
      try {
        const { signal } = preparing;
        await this.#admit();
        signal.throwIfAborted();
        const launch = await prepareLaunch(session, store.state, worktrees, thread, signal);
        if (signal.aborted) return;
        const isRecorded = needsLock(thread) && thread.spec.checkout === recorder.checkout && recorder.isRecording;
        host = pool.launch({
          ...launch,
          desired,
          isRecorded,
          changedFiles: monitor.progress.get(thread.id)?.files ?? [],
        });
        locks.share(thread.id, host.child.pid);
      } catch (error) {
        if (!preparing.signal.aborted) end("failed", messageOf(error));
      }
    };
    const pickUp = (): void => {
      const { progress, end: ended } = host?.launches.get(launchId) ?? {};
      if (progress) monitor.note(thread.id, progress);
      if (host && ended) this.#receive(host, ended);
    };
    later(host ? pickUp : start);

    return {
      update(current) {
        desired = current;
        // Only a writer's processes are killed, since readers share theirs.
        const doomed = desired.force && host?.exclusive && !hasEnded(host, launchId) ? host : undefined;
        if (doomed) later(() => pool.kill(doomed, "It was killed."));
        else if (host && !desired.force) pool.send(host, { type: "desired", launchId, desired });
        else if (desired.stop) {
          preparing.abort();
          end("stopped", "It was stopped.");
        }
      },
      release: () => {
        preparing.abort();
        this.#listeners.delete(launchId);
        // A host that has been handed to the next instance goes on.
        if (!host || pool.isDetached) return;
        if (hasEnded(host, launchId)) locks.unshare(thread.id);
        this.#release(host, launchId, desired);
      },
    };
  }

  stopUnclaimed(): void {
    const idle = { stop: false, force: false, hold: false, wrapUp: false, steers: [] };
    for (const host of this.#parts.pool.hosts)
      for (const launchId of host.launches.keys())
        if (!this.#listeners.has(launchId)) this.#release(host, launchId, idle);
  }

  #release(host: HostHandle, launchId: string, desired: DesiredState): void {
    const { pool, recorder } = this.#parts;
    // A killed child does not say that its tool has ended.
    for (const spanId of recorder.spans.keys()) if (spanId.startsWith(`${launchId} `)) recorder.close(spanId);
    const wasOver = hasEnded(host, launchId);
    if (!wasOver) pool.send(host, { type: "desired", launchId, desired: { ...desired, stop: true } });
    pool.vacate(host, launchId);
    // A host that may still be busy with this launch is not given another.
    if (!wasOver && host.launches.size === 0) pool.retire(host);
  }

  #receive(host: HostHandle, signal: HostSignal): void {
    const { session, store, monitor } = this.#parts;
    const nameOf = (threadId: string): string => store.state.threads.get(threadId)?.name ?? threadId;
    switch (signal.type) {
      case "charge":
        // It may have rejoined its goal since its launch.
        store.charge(signal.threadId, signal.goalId ?? store.state.open.get(signal.threadId)?.goalId, signal.charge);
        break;
      case "notice":
        session.user.notify(`Thread ${nameOf(signal.threadId)}: ${signal.text}`, signal.level);
        break;
      case "request":
        void this.#requests.answer(host, signal);
        break;
      case "wrote":
        this.#parts.recorder.close(signal.spanId);
        if (signal.leftJob) store.dispatch({ type: "loseAttribution" });
        break;
      case "cacheFilled":
        this.#cacheFills.filled(signal.key);
        break;
      case "withdraw":
        this.#requests.withdraw(host, signal.requestId);
        break;
      case "progress": {
        const launch = host.launches.get(signal.launchId);
        const thread = this.#listeners.get(signal.launchId)?.thread;
        if (launch) launch.progress = signal.progress;
        if (launch && thread) monitor.note(thread.id, signal.progress);
        break;
      }
      case "event": {
        const launch = host.launches.get(signal.launchId);
        if (signal.event.kind !== "ended") this.#listeners.get(signal.launchId)?.tell(signal.event);
        else if (launch) {
          launch.end = signal;
          void this.#end(signal.launchId, signal.event.outcome);
        }
        break;
      }
      case "exit":
        this.#lose(host, signal.cause);
        break;
      case "groups":
      case "pong":
        break;
      default:
        signal satisfies never;
    }
  }

  #lose(host: HostHandle, cause: string): void {
    this.#requests.withdraw(host);
    for (const [launchId, { end }] of [...host.launches]) {
      const thread = this.#listeners.get(launchId)?.thread;
      if (thread && !end) void this.#end(launchId, this.#cutShort(thread, "hostLost", cause));
    }
  }

  /** An outcome for a launch whose host will not give one. */
  #cutShort(thread: Thread, kind: "stopped" | "failed" | "hostLost", cause: string): Outcome {
    const { text = "", files = [] } = this.#parts.monitor.progress.get(thread.id) ?? {};
    const changed = files.slice(0, LIMITS.listedFiles).map((path) => relative(thread.spec.cwd, path));
    return { kind, report: { text, chars: text.length, files: changed, cause: clip(cause, LIMITS.causeChars) } };
  }

  async #end(launchId: string, outcome: Outcome): Promise<void> {
    const { session, worktrees, isParentsEdit } = this.#parts;
    const thread = this.#listeners.get(launchId)?.thread;
    // If the worktree cannot be read it stays marked as in use, and a merge gives the cause.
    const work = thread?.spec.worktreeId ? await worktrees.leave(thread).catch(() => undefined) : undefined;
    const own = outcome.report.files.filter((file) => !isParentsEdit(resolve(thread?.spec.cwd ?? "", file)));
    const notes = [...(outcome.report.notes ?? []), ...(work?.notes ?? [])];
    const ended: LaunchEvent = {
      kind: "ended",
      outcome: {
        ...outcome,
        report: { ...outcome.report, files: own, ...work, notes: notes.length > 0 ? notes : undefined },
      },
    };
    session.lifetime.guard(() => this.#listeners.get(launchId)?.tell(ended))();
  }
}
