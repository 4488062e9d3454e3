import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseSessionEntries, type SessionEntry, type SessionShutdownEvent } from "@earendil-works/pi-coding-agent";
import { activeGoal } from "../../machines/state.ts";
import { idleWorktrees } from "../../machines/wanted.ts";
import { stopsGoal } from "../../reducers/goal/events.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { repairCheckout } from "../files/checkouts.ts";
import type { Recorder } from "../files/recorder.ts";
import { keepCacheWarm } from "../goal/cache-warming.ts";
import { expireDialogs } from "../goal/dialogs.ts";
import { followModelSwitches } from "../goal/preconditions.ts";
import type { HostPool } from "../host-pool/pool.ts";
import { carrySpend } from "../log/carry-spend.ts";
import { QUESTION_TOOL } from "../log/names.ts";
import { systemClock } from "../os/clock.ts";
import { type Lock, sessionLock } from "../os/lock.ts";
import { weftPath } from "../os/paths.ts";
import { messageOf } from "../os/text.ts";
import { untilQuiet } from "../parent/headless.ts";
import { offersThreads, type Uses } from "../session/session.ts";
import { readPiSettings } from "../settings/pi-settings.ts";
import type { ThreadMonitor } from "../threads/monitor.ts";
import { trashEmptied } from "../worktrees/trash.ts";
import type { Worktrees } from "../worktrees/worktrees.ts";
import { Core } from "./core.ts";
import { type Handoff, leaveHandoff, takeHandoff } from "./handoff.ts";
import { announceTrouble } from "./notices.ts";
import { recordLastWrites, recordParentWrites } from "./parent-writes.ts";
import { carryCheckpoints, offerFilesBack } from "./rewind.ts";
import { type RealServices, realServices } from "./services.ts";

type Session = Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;

/** Pi waits for a shutdown without a deadline. */
async function inTime(work: Promise<unknown>): Promise<void> {
  const over = new AbortController();
  await Promise.race([work, sleep(LIMITS.shutdownGraceMs, undefined, over).catch(() => {})]);
  over.abort();
}

/** The core on real I/O, with what belongs to the process: the session's lock, transcripts and the reload handoff. */
export class Runtime extends Core<RealServices> {
  readonly #session: Session;
  readonly #pool: HostPool;
  readonly #lock: Lock;
  readonly #folder: string;
  readonly #handoff: Handoff | undefined;
  readonly #closing = new AbortController();

  constructor(session: Session, pool: HostPool, tools: { threadTool: string; goalTool: string }) {
    const { threadTool } = tools;
    const { pi, ctx, settings, lifetime, user } = session;
    const sessionId = ctx.sessionManager.getSessionId();
    const handoff = takeHandoff(sessionId);
    const isSaved = ctx.sessionManager.getSessionFile() !== undefined;
    const folder =
      handoff?.folder ?? (isSaved ? weftPath("threads", sessionId) : mkdtempSync(join(tmpdir(), "weft-threads-")));
    const lock = sessionLock(sessionId);
    const owner = handoff?.halted ? undefined : lock.tryAcquire("Another Pi");
    const taken = `${owner} has this session open, so Weft is read-only here. Use that one, or quit it and reopen the session.`;
    super(session, {
      clock: systemClock((callback) => lifetime.guard(callback)),
      policy: { ...settings.threads, plateauTrials: settings.goal.plateauTrials, retry: readPiSettings(session).retry },
      wording: {
        tool: threadTool,
        goalTool: tools.goalTool,
        maxBatchBytes: settings.threads.maxBatchBytes,
      },
      halted: owner ? taken : handoff?.halted,
      services: (store) => realServices(session, store, { pool, folder, spans: handoff?.spans }),
    });
    this.#session = session;
    this.#pool = pool;
    this.#lock = lock;
    this.#folder = folder;
    this.#handoff = handoff;
    expireDialogs(session, this.store, this.loop);
    followModelSwitches(session, this.store);
    keepCacheWarm(session, this.store);
    announceTrouble(user, this.store, this.loop);
    const ownTools = [threadTool, this.wording.goalTool, QUESTION_TOOL, `weft_${QUESTION_TOOL}`];
    recordParentWrites(session, { store: this.store, loop: this.loop, ...this.services }, ownTools);
    this.store.subscribe(({ restored, events }) => {
      const wasKilled = restored?.restore === "opened" && events.some(stopsGoal);
      // A fork's goal was active too, but its source has recorded everything.
      if (wasKilled && this.store.state.checkpoints.length > 0 && !this.#isFreshFork)
        lifetime.guard(() => recordLastWrites(session, this.recorder, ownTools))();
    });
    // After the core's own handlers, which have stopped all work by then, or cancelled the move.
    let left: readonly SessionEntry[] = [];
    pi.on("session_before_tree", async ({ preparation }) => {
      await this.services.trials.settled();
      await offerFilesBack(session, this.store, this.recorder, preparation.targetId);
      left = ctx.sessionManager.getBranch();
    });
    pi.on("session_tree", () => carryCheckpoints(this.store, left));
    pi.on("session_before_fork", ({ entryId }) => offerFilesBack(session, this.store, this.recorder, entryId));
    this.store.subscribe(({ restored }) => restored && this.#followCheckout());
    // Whoever has delegated once is likely to again, and a host takes longer to start than a call takes to write.
    pi.on("agent_start", () => {
      if (this.store.state.threads.size > 0 && offersThreads(settings)) setImmediate(lifetime.guard(() => pool.warm()));
    });
  }

  get #isFreshFork(): boolean {
    const { sessionManager } = this.#session.ctx;
    return (
      !!sessionManager.getHeader()?.parentSession && !this.store.ledger.carriedInto.has(sessionManager.getSessionId())
    );
  }

  get monitor(): ThreadMonitor {
    return this.services.monitor;
  }

  get recorder(): Recorder {
    return this.services.recorder;
  }

  get worktrees(): Worktrees {
    return this.services.worktrees;
  }

  async start(): Promise<void> {
    const { hosts = [], held = true } = this.#handoff ?? {};
    // Later extensions have yet to start, and a guard may restore its state only then.
    if (hosts.length > 0) this.#session.pi.on("resources_discover", this.services.launcher.holdRequests());
    for (const host of hosts) this.#pool.adopt(host);
    this.open(this.#handoff ? "reload" : "opened", held);
    for (const host of hosts) this.#pool.listen(host);
    await this.#carryFromSource();
    await this.#repairCheckouts();
  }

  /** Resolves when nothing more will happen without the user. Print and JSON modes stay until then. */
  async untilQuiet(): Promise<void> {
    await untilQuiet(this.store, this.loop);
    // A signal is ending Pi. If this returned, Pi would send its next prompt during the grace period.
    if (this.#closing.signal.aborted) await new Promise(() => {});
  }

  async close(reason: SessionShutdownEvent["reason"]): Promise<void> {
    const { sessionManager } = this.#session.ctx;
    this.#closing.abort();
    if (reason === "reload") {
      this.services.launcher.holdRequests();
      await this.finishChanges();
      await inTime(this.services.trials.close());
      await inTime(this.recorder.settled());
      leaveHandoff(sessionManager.getSessionId(), {
        hosts: this.#pool.detach(),
        held: this.loop.is("held"),
        halted: this.store.halted,
        tickets: [...this.services.locks.handOver(), ...this.#lock.handOver()],
        spans: this.recorder.spans,
        folder: this.#folder,
      });
    } else {
      await this.stopAll(reason === "quit" ? "Pi quit." : "The user left the session.");
      await inTime(this.services.trials.close().then(() => this.#tidyUp()));
    }
    this.store.close();
    this.#lock.release();
    if (reason !== "reload" && !sessionManager.getSessionFile()) rmSync(this.#folder, { recursive: true, force: true });
  }

  /** The session ends at once. As after a crash, the hosts wind their threads up, and a reopening books what they did. */
  abandon(): void {
    if (activeGoal(this.store.state))
      this.store.dispatch({ type: "pauseGoal", cause: "restore", reason: "The session was closed." });
    this.store.close();
    this.#lock.release();
  }

  /** Threads that worked in the session's checkout go on in it, wherever it is now. */
  #followCheckout(): void {
    const { checkout } = this.recorder;
    const moves = [...this.store.state.threads.values()].flatMap(({ id: threadId, spec }) =>
      spec.checkout !== checkout && (spec.isOwnCheckout ?? !existsSync(spec.checkout))
        ? [{ threadId, checkout, cwd: join(checkout, relative(spec.checkout, spec.cwd)) }]
        : [],
    );
    this.store.dispatch({ type: "moveThreads", moves });
  }

  async #repairCheckouts(): Promise<void> {
    const { root, checkout } = this.recorder;
    const others = [...this.store.state.threads.values()].flatMap(({ spec }) =>
      spec.worktreeId ? [spec.checkout] : [],
    );
    for (const folder of new Set([root, ...others])) {
      const told = await repairCheckout(folder, folder === root ? checkout : folder).catch(messageOf);
      if (told) this.#session.user.notify(`Weft: ${told}`, "warning");
    }
  }

  /** Takes the last checkpoint, and removes the folders that hold nothing of their own. */
  async #tidyUp(): Promise<void> {
    const { store } = this;
    const idle = store.readOnly ? [] : idleWorktrees(store.state, store.context().sessionId);
    const remove = async ({ worktree, threads: [thread] }: (typeof idle)[number]): Promise<unknown> =>
      thread &&
      store.dispatch({
        type: "updateWorktree",
        worktreeId: worktree.id,
        changes: await this.worktrees.cleanUp(thread),
      });
    await Promise.allSettled([this.recorder.settled(), ...idle.map(remove)]);
    await trashEmptied();
  }

  /** A fork takes over what its source went on to spend and to record. */
  async #carryFromSource(): Promise<void> {
    const { sessionManager } = this.#session.ctx;
    const source = sessionManager.getHeader()?.parentSession;
    if (!source || !this.#isFreshFork || this.store.ledger.goalIds.length === 0 || !existsSync(source)) return;
    const entries = parseSessionEntries(await readFile(source, "utf8")).filter((entry) => entry.type !== "session");
    carrySpend(this.store, entries);
    const byId = new Map(entries.map((entry) => [entry.id, entry]));
    const branch: SessionEntry[] = [];
    for (let entry = entries.at(-1); entry; entry = byId.get(entry.parentId ?? "")) branch.push(entry);
    carryCheckpoints(this.store, branch.reverse());
  }
}
