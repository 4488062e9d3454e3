import type { Thread } from "../../machines/state.ts";
import { checkoutLock, type Lock } from "../lock.ts";
import { messageOf } from "../session.ts";

const labelOf = (thread: Thread): string => `thread ${thread.name}`;

/** The checkouts that this session's writers hold against other Pi processes and against merges. */
export class Claims {
  readonly #locks = new Map<string, Lock>();

  /** Takes the thread's checkout, or names who has it. A worktree is one session's own and needs no lock. */
  claim(thread: Thread): string | undefined {
    try {
      return this.#lockOf(thread)?.tryAcquire(labelOf(thread));
    } catch (error) {
      return `a lock that cannot be taken (${messageOf(error)})`;
    }
  }

  /** If this Pi dies, its host finishes the running tool first, so the claim has to last as long as the host. */
  share(thread: Thread, hostPid: number | undefined): void {
    if (hostPid !== undefined) this.#lockOf(thread)?.shareWith(hostPid, labelOf(thread));
  }

  /** The host has finished with the thread. */
  unshare(thread: Thread): void {
    this.#locks.get(thread.id)?.unshare();
  }

  /** Keeps the claims held through a reload, and returns their files. */
  handOver(): string[] {
    return [...this.#locks.values()].flatMap((lock) => lock.handOver());
  }

  /** Holds the claims of exactly these threads. After a reload that takes them again. */
  keep(threads: readonly Thread[]): void {
    for (const thread of threads) this.claim(thread);
    for (const [id, lock] of this.#locks) {
      if (threads.some((thread) => thread.id === id)) continue;
      lock.release();
      this.#locks.delete(id);
    }
  }

  #lockOf({ id, spec }: Thread): Lock | undefined {
    if (spec.access !== "write" || spec.worktreeId) return undefined;
    const lock = this.#locks.get(id) ?? checkoutLock(spec.checkout);
    this.#locks.set(id, lock);
    return lock;
  }
}
