import { setImmediate as breathe } from "node:timers/promises";
import type { HostPool } from "../effects/hosts/host-pool.ts";
import { lazy } from "../effects/lazy.ts";
import { ENTRY_TYPE } from "../effects/log/names.ts";
import type { Runtime } from "../effects/runtime.ts";
import type { Session } from "../effects/session.ts";
import type { Snapshot } from "./reports/snapshot.ts";

const loadPool = lazy(() => import("../effects/hosts/host-pool.ts"));
const loadCore = lazy(() => import("./core.ts"));

/** The core, bottom layer first. Loading it in one piece would freeze the terminal for as long. */
const LAYERS = [
  () => import("xstate"),
  () => import("immer"),
  () => import("../reducers/entry.ts"),
  () => import("../machines/evolve.ts"),
  () => import("../effects/log/store.ts"),
  () => import("../effects/threads/plan.ts"),
  () => import("../effects/threads/host-workshop.ts"),
  () => import("../effects/parent/bind.ts"),
  () => import("../effects/runtime.ts"),
].map((load) => lazy<unknown>(load));

/** What every feature is handed: the session, and goals and threads on demand. Whoever never uses them never loads them. */
export class Weft {
  readonly session: Session;
  /** The name of the thread tool, which depends on what other extensions have taken. */
  readonly threadTool: string;
  /** Present once loaded. */
  runtime: Runtime | undefined;
  /** Set by the terminal: opens the thread panel, and dresses a command's output. */
  openPanel: (() => Promise<void>) | undefined;
  styleOutput: ((text: string) => string) | undefined;
  readonly #whenLoaded: Array<(runtime: Runtime) => unknown> = [];
  #pool: HostPool | undefined;
  #loading: Promise<Runtime> | undefined;

  constructor(session: Session) {
    this.session = session;
    this.threadTool = session.freeToolName("subagent");
  }

  /** Follows the session from here on, and restores its goal and threads if it has any. */
  async open(): Promise<void> {
    const { pi, ctx } = this.session;
    pi.on("session_shutdown", async ({ reason }) => {
      try {
        await this.#loading?.then((runtime) => runtime.close(reason));
      } finally {
        this.#pool?.close();
        this.session.close();
      }
    });
    const hasLog = ctx.sessionManager
      .getEntries()
      .some((entry) => entry.type === "custom" && entry.customType === ENTRY_TYPE);
    if (hasLog) await this.load();
  }

  async pool(): Promise<HostPool> {
    const { HostPool } = await loadPool();
    this.#pool ??= new HostPool(this.session);
    return this.#pool;
  }

  load(): Promise<Runtime> {
    this.#loading ??= this.#load().catch((error: unknown) => {
      this.#loading = undefined;
      throw error;
    });
    return this.#loading;
  }

  /** Loading waits for `use`, so that whatever it sets up sees the first event. */
  whenLoaded(use: (runtime: Runtime) => unknown): void {
    if (this.runtime) use(this.runtime);
    else this.#whenLoaded.push(use);
  }

  async snapshot(): Promise<Snapshot> {
    return this.runtime ? (await loadCore()).snapshot(this.runtime) : { goal: null, threads: [] };
  }

  async #load(): Promise<Runtime> {
    for (const loadLayer of LAYERS) {
      await breathe();
      await loadLayer();
    }
    await breathe();
    const runtime = await (await loadCore()).startCore(this.session, await this.pool(), this.threadTool);
    this.runtime = runtime;
    for (const use of this.#whenLoaded) await use(runtime);
    return runtime;
  }
}
