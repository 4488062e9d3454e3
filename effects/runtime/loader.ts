import { setImmediate as nextTick } from "node:timers/promises";
import type { Snapshot } from "../../machines/snapshot.ts";
import type { HostPool } from "../host-pool/pool.ts";
import { ENTRY_TYPE, GOAL_TOOL } from "../log/names.ts";
import { lazy } from "../os/lazy.ts";
import { onDispose } from "../pi/live-session.ts";
import { freeToolName, offersThreads, type Uses } from "../session/session.ts";
import type { Runtime } from "./runtime.ts";

const loadPool = lazy(() => import("../host-pool/pool.ts"));
const loadRuntime = lazy(() => import("./runtime.ts"));

/** The runtime, bottom layer first. Loading it in one piece would freeze the terminal for as long. */
const LAYERS = [
  () => import("xstate"),
  () => import("immer"),
  () => import("../../reducers/entry.ts"),
  () => import("../../machines/evolve.ts"),
  () => import("../log/store.ts"),
  () => import("../threads/plan.ts"),
  () => import("../files/recorder.ts"),
  () => import("../worktrees/worktrees.ts"),
  () => import("../goal/check.ts"),
  () => import("../threads/launcher.ts"),
  () => import("./services.ts"),
  () => import("./core.ts"),
].map((load) => lazy<unknown>(load));

/** Goals and threads on demand. Whoever never uses them never loads them. */
export class Loader {
  /** The names of the tools, which depend on what other extensions have taken. */
  readonly threadTool: string;
  readonly goalTool: string;
  /** Present once loaded. */
  runtime: Runtime | undefined;
  readonly #session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;
  readonly #whenLoaded: Array<(runtime: Runtime) => unknown> = [];
  #pool: HostPool | undefined;
  #loading: Promise<Runtime> | undefined;

  constructor(session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">) {
    this.#session = session;
    this.threadTool = freeToolName(session.pi, "subagent");
    this.goalTool = freeToolName(session.pi, GOAL_TOOL);
  }

  /** Follows the session from here on, and restores its goal and threads if it has any. */
  async open(): Promise<void> {
    const { pi, ctx, lifetime } = this.#session;
    pi.on("session_shutdown", async ({ reason }) => {
      try {
        await this.#loading?.then((runtime) => runtime.close(reason));
      } finally {
        this.#pool?.close();
        lifetime.end();
      }
    });
    onDispose(
      pi,
      lifetime.signal,
      lifetime.guard(() => {
        this.runtime?.abandon();
        this.#pool?.close();
        lifetime.end();
      }),
    );
    const hasLog = ctx.sessionManager
      .getEntries()
      .some((entry) => entry.type === "custom" && entry.customType === ENTRY_TYPE);
    if (hasLog) await this.load();
  }

  load(): Promise<Runtime> {
    this.#loading ??= this.#load().catch((error: unknown) => {
      this.#loading = undefined;
      throw error;
    });
    return this.#loading;
  }

  /** A thread is likely to be wanted soon. The host boots while this process loads the runtime. */
  async warm(): Promise<void> {
    const pool = await this.#openPool();
    await nextTick();
    if (this.#session.lifetime.ended || !offersThreads(this.#session.settings)) return;
    pool.warm();
    await this.load();
  }

  /** The state is restored only after `use`, so that whatever it sets up sees the first change. */
  whenLoaded(use: (runtime: Runtime) => unknown): void {
    if (this.runtime) use(this.runtime);
    else this.#whenLoaded.push(use);
  }

  snapshot(): Snapshot {
    return this.runtime?.store.snapshot() ?? { goal: null, threads: [] };
  }

  async #openPool(): Promise<HostPool> {
    const { HostPool } = await loadPool();
    this.#pool ??= new HostPool(this.#session);
    return this.#pool;
  }

  async #load(): Promise<Runtime> {
    for (const loadLayer of LAYERS) {
      await nextTick();
      await loadLayer();
    }
    await nextTick();
    const { Runtime } = await loadRuntime();
    const runtime = new Runtime(this.#session, await this.#openPool(), this);
    for (const use of this.#whenLoaded) await use(runtime);
    this.runtime = runtime;
    await runtime.start();
    return runtime;
  }
}
