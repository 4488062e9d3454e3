import { checkoutLock } from "../os/lock.ts";
import { Scanner } from "./scanner.ts";
import { hasStaging, rollBack } from "./staging.ts";
import { FileStore, storeNameOf } from "./store.ts";

/** One session's scanners. A log names its store, so that a project that has been moved still finds its past. */
export class Scanners {
  readonly #sessionId: string;
  readonly #all = new Map<string, Scanner>();

  constructor(sessionId: string) {
    this.#sessionId = sessionId;
  }

  of(root: string, storeName: string = storeNameOf(root)): Scanner {
    const key = `${storeName} ${root}`;
    const scanner = this.#all.get(key) ?? new Scanner(new FileStore(storeName), root, this.#sessionId);
    this.#all.set(key, scanner);
    return scanner;
  }

  /** The folder is gone. */
  async dispose(root: string, storeName: string): Promise<void> {
    await this.of(root, storeName).dispose();
    this.#all.delete(`${storeName} ${root}`);
  }
}

/** Takes back a merge or an undo that a dead Pi left half done. Returns what to tell the user, if it did. */
export async function repairCheckout(root: string, checkout: string = root): Promise<string | undefined> {
  const lock = checkoutLock(checkout);
  if (!hasStaging(root) || lock.tryAcquire("a repair")) return undefined;
  const edited = await rollBack(root).finally(() => lock.release());
  const except = edited?.length ? `, except these, which were edited since: ${edited.join(", ")}` : "";
  return edited && `A merge or an undo was cut short in ${root}. The files are as they were before it${except}.`;
}
