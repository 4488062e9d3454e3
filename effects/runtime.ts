import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type CustomMessageEntryDraft, parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { expectsLetters } from "../machines/outbox.ts";
import { activeGoal, RESTATEMENT_ID } from "../machines/state.ts";
import { LIMITS } from "../reducers/limits.ts";
import { MAX_DELAY_MS, systemClock } from "./clock.ts";
import type { HostPool } from "./hosts/host-pool.ts";
import { leaveSurvivors, type Survivors } from "./hosts/survivors.ts";
import { type Lock, sessionLock } from "./lock.ts";
import { GOAL_TOOL } from "./log/names.ts";
import { carrySpend, type Reopening, restore } from "./log/restore.ts";
import { Store } from "./log/store.ts";
import { bindParent, piParent, toMessage } from "./parent/bind.ts";
import { compose } from "./parent/compose.ts";
import { Conductor } from "./parent/conductor.ts";
import type { Wording } from "./parent/report-text.ts";
import { Waker } from "./parent/waker.ts";
import { weftPath } from "./paths.ts";
import { readPiSettings } from "./pi-settings.ts";
import type { Session } from "./session.ts";
import { HostWorkshop } from "./threads/host-workshop.ts";
import { awaitRemains, remainsOf } from "./threads/remains.ts";
import { Supervisor } from "./threads/supervisor.ts";

/** How long a forced thread may take to be recorded as stopped. */
const FORCE_MS = 1000;

/** Goals and threads, alive in one session. It is loaded at first use, or at the start if the session has used them. */
export class Runtime {
  readonly session: Session;
  readonly store: Store;
  readonly workshop: HostWorkshop;
  readonly supervisor: Supervisor;
  readonly conductor: Conductor;
  readonly waker: Waker;
  readonly wording: Wording;
  /** Why spawns are refused, if the settings that restrict them cannot be read. */
  readonly brokenRestrictions: string[];
  readonly #pool: HostPool;
  readonly #folder: string;
  readonly #isTemporary: boolean;
  readonly #sessionLock: Lock;
  #stopAwaitingRemains: (() => void) | undefined;
  #isClosing = false;
  #userInput = new AbortController();

  constructor(session: Session, pool: HostPool, threadTool: string, survivors: Survivors | undefined) {
    const { pi, ctx, settings } = session;
    const file = ctx.sessionManager.getSessionFile();
    const clock = systemClock((callback) => session.guard(callback));
    const { retry, unreadable } = readPiSettings(session);
    const policy = { ...settings.threads, retry };
    this.session = session;
    this.brokenRestrictions = [...settings.brokenRestrictions, ...unreadable];
    this.wording = {
      tool: threadTool,
      goalTool: session.freeToolName(GOAL_TOOL),
      maxBatchBytes: settings.threads.maxBatchBytes,
    };
    this.#pool = pool;
    this.#isTemporary = !file;
    this.#folder =
      survivors?.folder ??
      (file ? weftPath("threads", ctx.sessionManager.getSessionId()) : mkdtempSync(join(tmpdir(), "weft-threads-")));
    this.#sessionLock = sessionLock(ctx.sessionManager.getSessionId());
    this.store = new Store({ reader: ctx.sessionManager, writer: pi }, clock, policy);
    this.store.halted = survivors?.halted;
    const owner = !this.store.halted && this.#sessionLock.tryAcquire("Another Pi");
    if (owner)
      this.store.halted = `${owner} has this session open, so Weft is read-only here. Use that one, or quit it and reopen the session.`;
    // Nothing subscribes before this, so nothing can act on a state that recovery has yet to correct.
    this.#restore(survivors ? "reload" : "opened");
    const parent = piParent(session);
    this.workshop = new HostWorkshop(session, this.store, pool, this.#folder);
    this.conductor = new Conductor(this.store, parent, this.wording);
    this.conductor.running = ctx.signal !== undefined;
    this.conductor.held = survivors?.held ?? !this.conductor.running;
    this.supervisor = new Supervisor(this.store, this.workshop, clock);
    this.waker = new Waker(this.store, this.conductor, parent, clock, settings.threads.reportBatchMs);
    bindParent(this);
  }

  /** Puts the restored state to work. */
  async start(survivors: Survivors | undefined): Promise<void> {
    const { sessionManager } = this.session.ctx;
    const source = sessionManager.getHeader()?.parentSession;
    const { ledger } = this.store;
    if (source && ledger.goalIds.length > 0 && !ledger.carriedInto.has(this.workshop.sessionId) && existsSync(source)) {
      const entries = parseSessionEntries(await readFile(source, "utf8")).filter((entry) => entry.type !== "session");
      carrySpend(this.store, this.workshop.sessionId, entries);
    }
    for (const host of survivors?.hosts ?? []) this.#pool.adopt(host);
    // A goal goes on once the reload is over; a run started inside it would miss extensions that load later.
    this.waker.suspended = true;
    this.store.publish([]);
    for (const host of survivors?.hosts ?? []) this.#pool.listen(host);
    setTimeout(this.session.guard(() => this.#resumeWaking()));
  }

  /** Aborts when the user next speaks, which ends blocking waits. */
  get userInput(): AbortSignal {
    return this.#userInput.signal;
  }

  endWaits(): void {
    this.#userInput.abort();
    this.#userInput = new AbortController();
  }

  /** Resolves when `condition` holds after a change, or when a signal aborts or the session ends. */
  until(condition: () => boolean, ...signals: Array<AbortSignal | undefined>): Promise<void> {
    const all = [this.session.signal, ...signals].filter((signal) => signal !== undefined);
    if (all.some(({ aborted }) => aborted) || condition()) return Promise.resolve();
    return new Promise((resolve) => {
      const finish = (): void => {
        unsubscribe();
        clearInterval(keepAlive);
        for (const signal of all) signal.removeEventListener("abort", finish);
        resolve();
      };
      // In print mode nothing else may be pending, and Node would exit with status 0.
      const keepAlive = setInterval(() => {}, MAX_DELAY_MS);
      const unsubscribe = this.store.subscribe(() => condition() && finish());
      for (const signal of all) signal.addEventListener("abort", finish);
    });
  }

  /** Resolves when nothing more will happen without the user. Print and JSON modes stay until then. */
  async untilQuiet(): Promise<void> {
    const { store, conductor, waker } = this;
    const expectsMore = (): boolean =>
      activeGoal(store.state) !== undefined || (!conductor.held && expectsLetters(store.state));
    await this.until(
      () => !conductor.running && !waker.isPending && !waker.suspended && (!!store.readOnly || !expectsMore()),
    );
    // A signal is ending Pi. If this returned, Pi would send its next prompt during the grace period.
    if (this.#isClosing) await new Promise(() => {});
  }

  /** The objective and the open threads, as a draft to follow a compaction. */
  restatement(): CustomMessageEntryDraft[] {
    const outgoing = compose(
      this.store.state,
      [{ id: RESTATEMENT_ID, kind: "brief", occasion: "compacted" }],
      this.wording,
    );
    return outgoing.blocks.length > 0 ? [{ type: "custom_message", ...toMessage(outgoing) }] : [];
  }

  /** Pauses the goal and stops every thread: safely at first, by force after the grace period. */
  async stopAll(reason: string): Promise<void> {
    const { store } = this;
    const allStopped = (): boolean => store.state.open.size === 0 || !!store.readOnly;
    this.conductor.halt();
    store.dispatch({ type: "stopAll", reason, force: false });
    await this.until(allStopped, AbortSignal.timeout(LIMITS.shutdownGraceMs));
    store.dispatch({ type: "stopAll", reason, force: true });
    await this.until(allStopped, AbortSignal.timeout(FORCE_MS));
  }

  /** The session has moved to another point in its tree. */
  moved(): void {
    this.conductor.held = true;
    this.#restore("moved");
    this.store.publish([]);
  }

  async close(reason: "quit" | "reload" | "new" | "resume" | "fork"): Promise<void> {
    this.#isClosing = true;
    this.waker.close();
    if (reason !== "reload") await this.stopAll(reason === "quit" ? "Pi quit." : "The user left the session.");
    const tickets = reason === "reload" ? [...this.workshop.handOver(), ...this.#sessionLock.handOver()] : [];
    this.#stopAwaitingRemains?.();
    this.supervisor.close();
    this.workshop.keepClaims([]);
    const { halted } = this.store;
    this.store.halted = "The session has ended.";
    this.#sessionLock.release();
    if (reason === "reload") {
      leaveSurvivors(this.workshop.sessionId, {
        hosts: this.#pool.detach(),
        held: this.conductor.held,
        halted,
        tickets,
        folder: this.#folder,
      });
    } else if (this.#isTemporary) rmSync(this.#folder, { recursive: true, force: true });
  }

  #resumeWaking(): void {
    this.waker.suspended = false;
    this.store.publish([]);
  }

  #restore(kind: Reopening["kind"]): void {
    const { sessionManager } = this.session.ctx;
    const { damage, unsettled } = restore(this.store, {
      kind,
      sessionId: sessionManager.getSessionId(),
      branch: sessionManager.getBranch(),
      remainsOf,
    });
    const warning = this.store.readOnly ?? damage;
    if (warning) this.session.notify(`Weft: ${warning}`, "warning");
    this.#stopAwaitingRemains?.();
    if (!this.store.readOnly) this.#stopAwaitingRemains = awaitRemains(this.session, this.store, unsettled);
  }
}
