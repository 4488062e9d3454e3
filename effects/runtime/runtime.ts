import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseSessionEntries, type SessionShutdownEvent } from "@earendil-works/pi-coding-agent";
import { expireDialogs } from "../goal/dialogs.ts";
import type { HostPool } from "../host-pool/pool.ts";
import { carrySpend } from "../log/carry-spend.ts";
import { GOAL_TOOL } from "../log/names.ts";
import { systemClock } from "../os/clock.ts";
import { type Lock, sessionLock } from "../os/lock.ts";
import { weftPath } from "../os/paths.ts";
import { untilQuiet } from "../parent/headless.ts";
import { freeToolName, offersThreads, type Uses } from "../session/session.ts";
import { readPiSettings } from "../settings/pi-settings.ts";
import type { ThreadMonitor } from "../threads/monitor.ts";
import { Core } from "./core.ts";
import { type Handoff, leaveHandoff, takeHandoff } from "./handoff.ts";
import { announceTrouble } from "./notices.ts";
import { type RealServices, realServices } from "./services.ts";

type Session = Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;

/** The core on real I/O, with what belongs to the process: the session's lock, transcripts and the reload handoff. */
export class Runtime extends Core<RealServices> {
  readonly #session: Session;
  readonly #pool: HostPool;
  readonly #lock: Lock;
  readonly #folder: string;
  readonly #handoff: Handoff | undefined;
  readonly #closing = new AbortController();

  constructor(session: Session, pool: HostPool, threadTool: string) {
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
      policy: { ...settings.threads, retry: readPiSettings(session).retry },
      wording: {
        tool: threadTool,
        goalTool: freeToolName(pi, GOAL_TOOL),
        maxBatchBytes: settings.threads.maxBatchBytes,
      },
      halted: owner ? taken : handoff?.halted,
      services: (store) => realServices(session, store, pool, folder),
    });
    this.#session = session;
    this.#pool = pool;
    this.#lock = lock;
    this.#folder = folder;
    this.#handoff = handoff;
    expireDialogs(session, this.store, this.loop);
    announceTrouble(user, this.store, this.loop);
    // Whoever has delegated once is likely to again, and a host takes longer to start than a call takes to write.
    pi.on("agent_start", () => {
      if (this.store.state.threads.size > 0 && offersThreads(settings)) setImmediate(lifetime.guard(() => pool.warm()));
    });
  }

  get monitor(): ThreadMonitor {
    return this.services.monitor;
  }

  async start(): Promise<void> {
    const { hosts = [], held = true } = this.#handoff ?? {};
    for (const host of hosts) this.#pool.adopt(host);
    this.open(this.#handoff ? "reload" : "opened", held);
    for (const host of hosts) this.#pool.listen(host);
    await this.#carrySpend();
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
      await this.finishMerges();
      leaveHandoff(sessionManager.getSessionId(), {
        hosts: this.#pool.detach(),
        held: this.loop.is("held"),
        halted: this.store.halted,
        tickets: [...this.services.locks.handOver(), ...this.#lock.handOver()],
        folder: this.#folder,
      });
    } else await this.stopAll(reason === "quit" ? "Pi quit." : "The user left the session.");
    this.store.close();
    this.#lock.release();
    if (reason !== "reload" && !sessionManager.getSessionFile()) rmSync(this.#folder, { recursive: true, force: true });
  }

  async #carrySpend(): Promise<void> {
    const { sessionManager } = this.#session.ctx;
    const { goalIds, carriedInto } = this.store.ledger;
    const source = sessionManager.getHeader()?.parentSession;
    if (!source || goalIds.length === 0 || carriedInto.has(sessionManager.getSessionId()) || !existsSync(source))
      return;
    const entries = parseSessionEntries(await readFile(source, "utf8"));
    carrySpend(
      this.store,
      entries.filter((entry) => entry.type !== "session"),
    );
  }
}
