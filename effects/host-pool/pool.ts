import { existsSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import type { Launch, ToHost } from "../child/protocol.ts";
import { endOwned } from "../os/owned.ts";
import { agentDir, realPath } from "../os/paths.ts";
import { tickLimiter } from "../os/tick-limiter.ts";
import type { Uses } from "../session/session.ts";
import { hostConfigFor } from "./host-config.ts";
import { type HostHandle, type HostSignal, spawnHost } from "./process.ts";

type Session = Uses<"pi" | "ctx" | "lifetime">;

const PING_EVERY_MS = 5000;
/** Counted in pings, not in time, so that a machine's sleep is not taken for a hang. */
const MISSED_PINGS = 6;
const SIGNALS_PER_TICK = 8;
const IDLE_EXIT_MS = 3 * 60_000;

/** Starts, shares, watches and retires host processes. */
export class HostPool {
  /** Takes every signal of every host. */
  onSignal: (host: HostHandle, signal: HostSignal) => void = () => {};
  /** The busy hosts belong to the next instance now. */
  isDetached = false;
  readonly #session: Session;
  readonly #admit = tickLimiter(SIGNALS_PER_TICK);
  readonly #hosts = new Map<HostHandle, { missedPings: number; timer?: NodeJS.Timeout }>();
  #keepsSpare = false;
  #hasLaunched = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Makes sure that a host is ready for the next reader, before anyone has asked for one. */
  warm(): void {
    const session = this.#session;
    if (session.lifetime.ended || !session.ctx.model || this.#available(false)) return;
    this.send(this.#spawn(), {
      type: "warm",
      config: hostConfigFor(session, realPath(session.ctx.cwd), session.ctx.model),
    });
  }

  /** Starts a host and keeps it, until the returned function is called. One that nothing has used then leaves at once. */
  keepSpare(): () => void {
    this.#keepsSpare = true;
    // After whatever request is about to leave.
    const starting = setImmediate(this.#session.lifetime.guard(() => this.warm()));
    return () => {
      this.#keepsSpare = false;
      clearImmediate(starting);
      for (const host of this.hosts) if (!this.#hasLaunched && host.launches.size === 0) this.retire(host);
    };
  }

  /** A reader joins other readers; a writer gets a host to itself, so that forcing it harms nobody else. */
  launch(launch: Launch): HostHandle {
    const exclusive = launch.writingTools.length > 0;
    const folder = launch.extensions.length > 0 ? launch.cwd : undefined;
    const host = this.#available(exclusive, folder) ?? this.#spawn();
    this.#hasLaunched = true;
    host.folder ??= folder;
    host.exclusive = exclusive;
    host.launches.set(launch.launchId, {});
    this.send(host, { type: "launch", launch });
    if (host.launches.size === 1) this.#watch(host);
    return host;
  }

  get hosts(): HostHandle[] {
    return [...this.#hosts.keys()];
  }

  hostOf(launchId: string): HostHandle | undefined {
    return this.hosts.find((host) => host.launches.has(launchId));
  }

  send({ child }: HostHandle, message: ToHost): void {
    if (child.connected) child.send(message, () => {});
  }

  /** A launch is over and its place is free. */
  vacate(host: HostHandle, launchId: string): void {
    host.launches.delete(launchId);
    if (host.launches.size === 0) this.#watch(host);
  }

  /** Asks a host to leave. It lets running tools finish, for ten seconds at most. */
  retire(host: HostHandle): void {
    this.#forget(host);
    dismiss(host);
  }

  /** Ends a host and every process that it started, now. */
  kill(host: HostHandle, cause: string): void {
    if (!this.#hosts.has(host)) return;
    this.#forget(host);
    const groups = host.backlog.findLast((signal) => signal.type === "groups")?.pids ?? host.groups;
    const { pid, connected } = host.child;
    // A login that is cut off in mid-refresh is lost. A dismissed host starts no tool, and leaves once it has saved it.
    if (connected && existsSync(join(agentDir(), "auth.json.lock"))) {
      dismiss(host);
      endOwned(host.mark, groups, pid);
      setTimeout(() => endOwned(host.mark, []), LIMITS.loginRefreshMs).unref();
    } else endOwned(host.mark, pid === undefined ? groups : [pid, ...groups]);
    this.onSignal(host, { type: "exit", cause });
  }

  /** Lets go of the busy hosts for the next instance to adopt, and retires the rest. */
  detach(): HostHandle[] {
    this.isDetached = true;
    const busy = this.hosts.filter((host) => host.launches.size > 0);
    for (const host of busy) {
      this.#forget(host);
      host.listener = undefined;
    }
    this.close();
    return busy;
  }

  adopt(host: HostHandle): void {
    this.#hosts.set(host, { missedPings: 0 });
    this.#watch(host);
  }

  /** Starts to take a host's signals, in order, and a few at a time. */
  listen(host: HostHandle): void {
    const takeOne = this.#session.lifetime.guard(() => {
      const signal = host.listener === listener ? host.backlog.shift() : undefined;
      if (signal?.type === "groups") host.groups = signal.pids;
      else if (signal?.type === "exit") this.kill(host, signal.cause);
      else if (signal) this.onSignal(host, signal);
    });
    const listener = (): void => {
      const health = this.#hosts.get(host);
      if (health) health.missedPings = 0;
      void this.#admit().then(takeOne);
    };
    host.listener = listener;
    host.backlog.forEach(listener);
  }

  close(): void {
    for (const host of this.hosts) this.retire(host);
  }

  #available(exclusive: boolean, folder?: string): HostHandle | undefined {
    const hosts = this.hosts.filter((host) => host.child.connected && (!folder || (host.folder ?? folder) === folder));
    const shared = exclusive ? undefined : hosts.find((host) => host.launches.size > 0 && !host.exclusive);
    return shared ?? hosts.find((host) => host.launches.size === 0);
  }

  #spawn(): HostHandle {
    // An idle host is passed over only for its folder, and would pile up with every worktree.
    const unfit = this.hosts.find(({ launches }) => launches.size === 0);
    if (unfit) this.retire(unfit);
    const host = spawnHost();
    this.adopt(host);
    this.listen(host);
    return host;
  }

  /** A busy host is pinged. An idle one costs nothing until it is retired. */
  #watch(host: HostHandle): void {
    const health = this.#hosts.get(host);
    if (!health) return;
    const ping = (): void => {
      if (++health.missedPings <= MISSED_PINGS) this.send(host, { type: "ping" });
      else this.kill(host, "Its host process stopped answering.");
    };
    // An idle host must not keep a script alive.
    const { child } = host;
    for (const handle of [child, child.channel, child.stdin, child.stderr])
      (handle as Partial<Pick<typeof child, "ref" | "unref">> | undefined)?.[
        host.launches.size > 0 ? "ref" : "unref"
      ]?.();
    clearTimeout(health.timer);
    health.timer =
      host.launches.size > 0
        ? setInterval(this.#session.lifetime.guard(ping), PING_EVERY_MS)
        : setInterval(() => this.#isSpare(host) || this.retire(host), IDLE_EXIT_MS).unref();
  }

  #isSpare(host: HostHandle): boolean {
    return this.#keepsSpare && this.#available(true) === host;
  }

  #forget(host: HostHandle): void {
    clearTimeout(this.#hosts.get(host)?.timer);
    this.#hosts.delete(host);
  }
}

/** Closes a host's pipes, which tells it to leave, and stops it from keeping this process alive. */
export function dismiss({ child }: HostHandle): void {
  if (child.connected) child.disconnect();
  child.stdin?.destroy();
  child.stderr?.destroy();
  child.unref();
}
