import { join, relative, resolve } from "node:path";
import { type Outcome, type RunNews, runId } from "../../machines/decide-run.ts";
import { openThreads, type Thread } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { Worktrees } from "../git/worktrees.ts";
import type { FromHost, Orders, Progress } from "../host/protocol.ts";
import { FavourDesk } from "../hosts/favours.ts";
import type { HostPool } from "../hosts/host-pool.ts";
import type { HostHandle, HostSignal } from "../hosts/host-process.ts";
import type { Store } from "../log/store.ts";
import { messageOf, type Session } from "../session.ts";
import { turnstile } from "../turnstile.ts";
import type { Run } from "./actors.ts";
import { Claims } from "./claims.ts";
import { ParentEdits } from "./parent-edits.ts";
import { newId } from "./plan.ts";
import { prepareLaunch } from "./prepare-launch.ts";
import type { Workshop } from "./supervisor.ts";

/** Traces of finished threads are a convenience; the transcript has them all. */
const KEPT_TRACES = 300;

/** Few, so that the host is at work on the first while the parent prepares the rest. */
const LAUNCHES_PER_TURN = 2;

/** Runs threads in real host processes, and carries what they say back to the store. */
export class HostWorkshop implements Workshop {
  readonly sessionId: string;
  readonly worktrees: Worktrees;
  readonly parentEdits = new ParentEdits();
  /** The latest progress of each thread. */
  readonly progress = new Map<string, Progress>();
  onProgress: () => void = () => {};

  readonly #session: Session;
  readonly #store: Store;
  readonly #pool: HostPool;
  readonly #folder: string;
  #handingOver = false;
  readonly #pass = turnstile(LAUNCHES_PER_TURN);
  readonly #claims = new Claims();
  readonly #listeners = new Map<string, { thread: Thread; hear(news: RunNews): void }>();
  readonly #favours: FavourDesk;

  constructor(session: Session, store: Store, pool: HostPool, folder: string) {
    this.sessionId = session.ctx.sessionManager.getSessionId();
    this.worktrees = new Worktrees(store, this.sessionId);
    this.#session = session;
    this.#store = store;
    this.#pool = pool;
    this.#favours = new FavourDesk(session, pool);
    this.#folder = folder;
    pool.onSignal = (host, signal) => this.#receive(host, signal);
  }

  newTranscript(thread: Thread): string {
    return join(this.#folder, `${thread.id}-${thread.attempt}-${newId()}.jsonl`);
  }

  claim(thread: Thread): string | undefined {
    return this.#claims.claim(thread);
  }

  keepClaims(threads: readonly Thread[]): void {
    this.#claims.keep(threads);
  }

  activityOf(thread: Thread): string {
    return this.progress.get(thread.id)?.activity || "nothing that it has reported";
  }

  complain(error: unknown): void {
    this.#session.notify(`Weft: ${messageOf(error)}`, "error");
  }

  /** The next instance will take the runs over, so releasing them must not stop them. Returns the claims' files. */
  handOver(): string[] {
    this.#handingOver = true;
    return this.#claims.handOver();
  }

  /** The running writer that has changed this file. */
  writerOf(path: string): Thread | undefined {
    if (this.parentEdits.has(path)) return undefined;
    return openThreads(this.#store.state).find(
      ({ id, status }) => status === "active" && this.progress.get(id)?.files.includes(path),
    );
  }

  launch(thread: Thread, orders: () => Orders, hear: (news: RunNews) => void): Run {
    const id = runId(thread);
    const pool = this.#pool;
    const preparing = new AbortController();
    const later = (step: () => unknown): void => queueMicrotask(this.#session.guard(step));
    const end = (kind: "stopped" | "failed", cause: string): void =>
      later(() => this.#end(id, this.#cutShort(thread, kind, cause)));
    let host = pool.hostOf(id);
    this.#listeners.set(id, { thread, hear });
    this.#claims.share(thread, host?.child.pid);
    if (thread.leg === 1) this.progress.delete(thread.id);

    const start = async (): Promise<void> => {
      try {
        const { signal } = preparing;
        await this.#pass();
        signal.throwIfAborted();
        const launch = await prepareLaunch(this.#session, this.#store.state, this.worktrees, thread, signal);
        if (signal.aborted) return;
        host = pool.launch({ ...launch, orders: orders(), changedFiles: this.progress.get(thread.id)?.files ?? [] });
        this.#claims.share(thread, host.child.pid);
      } catch (error) {
        if (!preparing.signal.aborted) end("failed", messageOf(error));
      }
    };
    const pickUp = (): void => {
      const { progress, end: ended } = host?.runs.get(id) ?? {};
      if (progress) this.progress.set(thread.id, progress);
      if (host && ended) this.#receive(host, ended);
    };
    later(host ? pickUp : start);

    const stopEarly = (): void => {
      preparing.abort();
      end("stopped", "It was stopped.");
    };
    return {
      order: (current) => {
        if (host) pool.send(host, { type: "orders", runId: id, orders: current });
        else if (current.stop) stopEarly();
      },
      force: () => {
        const doomed = host?.exclusive && !host.runs.get(id)?.end ? host : undefined;
        if (doomed) later(() => pool.kill(doomed, "It was killed."));
        else stopEarly();
      },
      release: () => {
        preparing.abort();
        this.#listeners.delete(id);
        if (!host || this.#handingOver) return;
        const isOver = host.runs.get(id)?.end !== undefined;
        if (isOver) this.#claims.unshare(thread);
        else pool.send(host, { type: "orders", runId: id, orders: { ...orders(), stop: true } });
        pool.vacate(host, id);
        // A host that may still be busy with this leg is not given another.
        if (!isOver && host.runs.size === 0) pool.retire(host);
      },
    };
  }

  #receive(host: HostHandle, signal: HostSignal): void {
    const nameOf = (threadId: string): string => this.#store.state.threads.get(threadId)?.name ?? threadId;
    if (signal.type === "charge") this.#store.charge(signal.threadId, signal.goalId, signal.charge);
    else if (signal.type === "notice")
      this.#session.notify(`Thread ${nameOf(signal.threadId)}: ${signal.text}`, signal.level);
    else if (signal.type === "favour") void this.#favours.grant(host, nameOf(signal.threadId), signal);
    else if (signal.type === "withdraw") this.#favours.withdraw(host, signal.favourId);
    else if (signal.type === "progress") this.#noteProgress(host, signal);
    else if (signal.type === "exit") this.#lose(host, signal.cause);
    else if (signal.type === "news" && signal.news.kind === "ended") {
      const run = host.runs.get(signal.runId);
      if (run) run.end = signal;
      void this.#end(signal.runId, signal.news.outcome);
    } else if (signal.type === "news") this.#listeners.get(signal.runId)?.hear(signal.news);
  }

  #lose(host: HostHandle, cause: string): void {
    this.#favours.withdraw(host);
    for (const [id, run] of [...host.runs]) {
      const thread = this.#listeners.get(id)?.thread;
      if (thread && !run.end) void this.#end(id, this.#cutShort(thread, "hostLost", cause));
    }
  }

  #noteProgress(host: HostHandle, { runId: id, progress }: FromHost & { type: "progress" }): void {
    const run = host.runs.get(id);
    const thread = this.#listeners.get(id)?.thread;
    if (!run || !thread) return;
    run.progress = progress;
    this.progress.delete(thread.id);
    this.progress.set(thread.id, progress);
    const [oldest = ""] = this.progress.keys();
    if (this.progress.size > KEPT_TRACES && !this.#store.state.open.has(oldest)) this.progress.delete(oldest);
    this.onProgress();
  }

  /** An outcome for a leg whose host will not give one. */
  #cutShort(thread: Thread, kind: "stopped" | "failed" | "hostLost", cause: string): Outcome {
    const { text = "", files = [] } = this.progress.get(thread.id) ?? {};
    const changed = files.slice(0, LIMITS.listedFiles).map((path) => relative(thread.spec.cwd, path));
    return { kind, report: { text, chars: text.length, files: changed, cause: clip(cause, LIMITS.causeChars) } };
  }

  async #end(id: string, outcome: Outcome): Promise<void> {
    const thread = this.#listeners.get(id)?.thread;
    // If the worktree cannot be read it stays marked as in use, and a merge gives the cause.
    const files = thread?.spec.worktreeId && (await this.worktrees.leave(thread).catch(() => undefined));
    const own = outcome.report.files.filter((file) => !this.parentEdits.has(resolve(thread?.spec.cwd ?? "", file)));
    const report = { ...outcome.report, files: files || own };
    this.#session.guard(() => this.#listeners.get(id)?.hear({ kind: "ended", outcome: { ...outcome, report } }))();
  }
}
