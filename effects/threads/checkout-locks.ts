import { checkoutLock, type Lock } from "../os/lock.ts";
import { messageOf } from "../os/text.ts";

/** The checkouts that this session's writers and merges hold against other Pi processes, by owner. */
export class CheckoutLocks {
  readonly #locks = new Map<string, { lock: Lock; label: string; holder?: string }>();

  tryAcquire(owner: string, checkout: string, label: string): boolean {
    const entry = this.#locks.get(owner) ?? { lock: checkoutLock(checkout), label };
    this.#locks.set(owner, entry);
    try {
      entry.holder = entry.lock.tryAcquire(label);
    } catch (error) {
      entry.holder = `a lock that cannot be taken (${messageOf(error)})`;
    }
    return entry.holder === undefined;
  }

  release(owner: string): void {
    this.#locks.get(owner)?.lock.release();
    this.#locks.delete(owner);
  }

  /** Who has the checkout that `owner` is waiting for. */
  holderFor(owner: string): string | undefined {
    return this.#locks.get(owner)?.holder;
  }

  /** If this Pi dies, its host finishes the running tool first, so the lock has to last as long as the host. */
  share(owner: string, hostPid: number | undefined): void {
    const entry = this.#locks.get(owner);
    if (hostPid !== undefined) entry?.lock.shareWith(hostPid, entry.label);
  }

  /** The host has finished with the thread. */
  unshare(owner: string): void {
    this.#locks.get(owner)?.lock.unshare();
  }

  /** Keeps the locks held through a reload, and returns their files. */
  handOver(): string[] {
    return [...this.#locks.values()].flatMap(({ lock }) => lock.handOver());
  }
}
